"""A learned adaptation rule, with no gradient step: context = decode(mean of encode(xᵢ, yᵢ))."""

from dataclasses import dataclass

import torch
from torch import Generator

from metarepro.learners.base import Learner
from metarepro.networks.layers import Dense
from metarepro.tensors import Params, Points


@dataclass(kw_only=True)
class Hypernetwork(Learner):
    width: int

    def __post_init__(self) -> None:
        sizes = [self.model.inputs + self.model.outputs, self.width, self.width]
        self.encoder = [
            Dense(f"encoder{index}", size, self.width, precision=self.model.precision)
            for index, size in enumerate(sizes)
        ]
        self.decoder = [
            Dense("decoder0", self.width, self.width),
            Dense("decoder1", self.width, self.model.context_size, relu=False),
        ]

    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        for layer in self.encoder + self.decoder:
            params |= layer.init(generator)
        return {name: value for name, value in params.items() if name != "context"}

    def adapt(self, params: Params, support: Points) -> Params:
        code = torch.cat([support.x, support.y], -1)
        for layer in self.encoder:
            code = layer(params, code)
        code = code.mean(-2, keepdim=True)
        for layer in self.decoder:
            code = layer(params, code)
        return params | {"context": code}
