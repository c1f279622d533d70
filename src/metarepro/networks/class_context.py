"""A head in which each class has a part of the context to itself: logitₖ = (hW + b)ₖ + cₖ · (hP + d).

A step on such a context raises a class's logit for images that are like its support, from the first step of training.
A context that all classes share, as FiLM's, has to learn that first, and short training learns to ignore it instead.
"""

import torch
from torch import Generator, Tensor

from metarepro.networks.layers import Dense
from metarepro.tensors import Params

# Labels are shuffled in every task, so what the shared weights say at the start is noise.
SHARED_GAIN = 0.1


class ClassContextHead:
    """`context` is a multiple of `classes`. It is one row for each task, or for each point."""

    def __init__(self, features: int, classes: int, context: int) -> None:
        self.classes, self.context, width = classes, context, context // classes
        self.shared = Dense("head", features, classes, relu=False, gain=SHARED_GAIN)
        # At this gain the loss's curvature, and so the best inner rate, depends on neither size.
        self.projection = Dense("projection", features, width, relu=False, gain=(3 / width) ** 0.5)

    def init(self, generator: Generator) -> Params:
        return self.shared.init(generator) | self.projection.init(generator) | {"context": torch.zeros(1, self.context)}

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        own = params["context"].unflatten(-1, (self.classes, -1))
        return self.shared(params, x) + (own * self.projection(params, x)[..., None, :]).sum(-1)
