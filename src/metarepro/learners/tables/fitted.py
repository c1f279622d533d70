"""The baselines that are fitted to a table, not meta-trained. `metarepro.training.baselines` finds their parameters."""

import torch
from torch import Tensor

from metarepro.learners.base import Learner
from metarepro.learners.tables.posterior import Posterior, Prior
from metarepro.tensors import Params, Points


def linear(params: Params, x: Tensor) -> Tensor:
    return params["intercept"] + x.double() @ params["slopes"]


def mean_over_points(values: Tensor) -> Tensor:
    """0 for an empty support."""
    return values.sum(-2, keepdim=True) / max(1, values.shape[-2])


class Pooled(Learner):
    """One model for all tasks, linear or the network, plus a share of its mean error on the support."""

    def pooled(self, params: Params, x: Tensor) -> Tensor:
        return linear(params, x) if "slopes" in params else self.model(params, x).double()

    def adapt(self, params: Params, support: Points) -> Params:
        return params | {"offset": params["share"] * mean_over_points(support.y - self.pooled(params, support.x))}

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return self.pooled(adapted, x) + adapted["offset"]


class PerTaskRidge(Learner):
    """A ridge regression on the support alone, with a free intercept."""

    def adapt(self, params: Params, support: Points) -> Params:
        x, y = (tensor.double() for tensor in support)
        centre, level = mean_over_points(x), mean_over_points(y)
        left, singular, right = torch.linalg.svd(x - centre, full_matrices=False)
        gains = singular / (singular.square() + params["penalty"])
        slopes = right.mT @ (gains[..., None] * (left.mT @ (y - level)))
        return {"slopes": slopes, "intercept": level - centre @ slopes}

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return linear(adapted, x)


class LinearPosterior(Posterior):
    """A linear mean. A task adds [1, x] · `effects` · z, for standard normal z, and a smooth function."""

    def prior_at(self, params: Params, x: Tensor) -> Prior:
        mean, x = linear(params, x).mT, x.double().unsqueeze(-3)
        features = torch.nn.functional.pad(x, (1, 0), value=1.0) @ params["effects"]
        return Prior(mean, params["noise"].expand_as(mean), features, x * params["sharpness"], params["amplitude"])
