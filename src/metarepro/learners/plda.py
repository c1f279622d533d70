"""The centroid rule in the metric of probabilistic linear discriminant analysis (after Ioffe 2006).

A query's logit for class c is s · cos(xM, mean over the support of c of xM at unit length). M first whitens the
training classes' spread about their own means, W + τ·mean(W). In the result, a direction along which the class means
have variance b is scaled by √(b′ / (b′ + 1/k)): the root of the share of a mean of k shots that is signal. New classes
also differ along directions that the training classes do not span, hence the floor in b′ = b + φ·mean(b).
"""

import math
from collections.abc import Iterable

import torch
from torch import Generator, Tensor
from torch.nn.functional import normalize

from metarepro.learners.centroid import FIRST_SCALE, Protonet
from metarepro.tensors import Params

# Below the rounding of unit-length embeddings. It keeps M finite where nothing varies.
LEAST_VARIANCE = 1e-12


class Spreads:
    """Of centred embeddings, given class by class."""

    def __init__(self, classes: Iterable[Tensor]) -> None:
        means, scatter, rows = [], torch.zeros(()), 0
        for x in classes:
            means.append(x.mean(0))
            scatter, rows = scatter + ((x - means[-1]).T @ (x - means[-1])).double(), rows + len(x)
        self.means = torch.stack(means).double()
        within, self.axes = torch.linalg.eigh(scatter / rows)
        self.within = within.clamp(min=LEAST_VARIANCE)

    def metric(self, shrinkage: float, floor: float, shots: int) -> Tensor:
        """M, for τ, φ and k."""
        whitening = self.axes * (self.within + shrinkage * self.within.mean()).rsqrt()
        _, singular, directions = torch.linalg.svd(self.means @ whitening, full_matrices=False)
        between = singular.square() / len(self.means)
        least = floor * between.sum().clamp(min=LEAST_VARIANCE) / len(whitening)
        spanned, others = ((b / (b + 1 / shots)).sqrt() for b in (between + least, least))
        metric: Tensor = others * whitening + (whitening @ directions.T * (spanned - others)) @ directions
        # Cosines ignore its size, which is the identity's so that TASML's rates suit it.
        return (metric * len(metric) ** 0.5 / metric.norm()).float()


def in_metric(params: Params, x: Tensor) -> Tensor:
    return normalize((x @ params["metric"].to(x.dtype)).to(params["metric"].dtype), dim=-1)


class Plda(Protonet):
    """It starts as `centroid`. The rule `fit_metric` finds M, and TASML can fine-tune it."""

    def init(self, generator: Generator) -> Params:
        return {"metric": torch.eye(self.model.inputs), "log_scale": torch.tensor(math.log(FIRST_SCALE))}

    def features(self, params: Params, x: Tensor) -> Tensor:
        return in_metric(params, x)


class PldaProtonet(Protonet):
    """The centroid rule on ProtoNet's features and PLDA's side by side, each at unit length. They err differently."""

    def init(self, generator: Generator) -> Params:
        return super().init(generator) | {"metric": torch.eye(self.model.inputs)}

    def features(self, params: Params, x: Tensor) -> Tensor:
        return torch.cat([normalize(super().features(params, x), dim=-1), in_metric(params, x)], -1)
