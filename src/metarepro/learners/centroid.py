"""The nearest class mean, by cosine: on the inputs as they are (`centroid`), or on learned features (`protonet`).

With features ψ, a query's logit for class c is s · cos(ψ(x), mean of ψ over the support of c).
"""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import normalize

from metarepro.learners.base import Learner
from metarepro.tensors import Params, Points

FIRST_SCALE = 10.0


class Centroid(Learner):
    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        return {name: params[name] for name in self.model.parts["body"]}

    def features(self, params: Params, x: Tensor) -> Tensor:
        return self.model.features(params, x)

    def adapt(self, params: Params, support: Points) -> Params:
        sums = support.y.mT @ self.features(params, support.x).to(support.y.dtype)
        return params | {"centroids": normalize(sums, dim=-1)}

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        centroids = adapted["centroids"]
        return normalize(self.features(adapted, x).to(centroids.dtype), dim=-1) @ centroids.mT


class Protonet(Centroid):
    """After Snell et al. 2017. A residual network starts as the identity, and so as `centroid`."""

    def init(self, generator: Generator) -> Params:
        params = super().init(generator) | {"log_scale": torch.tensor(math.log(FIRST_SCALE))}
        return params | ({"second": torch.zeros_like(params["second"])} if "second" in params else {})

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return adapted["log_scale"].exp() * super().predict(adapted, x)
