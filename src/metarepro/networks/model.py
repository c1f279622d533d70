"""A model is a sequence of layers that can be cut. The last layer is its head, the others its body."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor

from metarepro.networks.layers import Layer
from metarepro.tensors import Params


class Model:
    def __init__(self, layers: Sequence[Layer], inputs: int, precision: torch.dtype | None) -> None:
        """`precision` is the type of the wide products; None leaves them in the parameters' type."""
        self.layers, self.inputs, self.precision = layers, inputs, precision
        shapes = {name: value.shape for name, value in self.init(Generator()).items()}
        weights = [name for name in shapes if name != "context"]
        head = [name for name in weights if name.startswith("head.")]
        self.outputs = shapes["head.weight"][-1]
        self.context_size = shapes["context"][-1] if "context" in shapes else 0
        # The names of the parameters in each part that a learner can adapt.
        self.parts = {
            "all": weights,
            "head": head,
            "body": [name for name in weights if name not in head],
            "context": ["context"],
        }

    def init(self, generator: Generator) -> Params:
        return {name: value for layer in self.layers for name, value in layer.init(generator).items()}

    def __call__(self, params: Params, x: Tensor, stop: int | None = None) -> Tensor:
        for layer in self.layers[:stop]:
            x = layer(params, x)
        return x

    def with_statistics(self, params: Params, x: Tensor) -> Params:
        """`params` with any batch norm fixed at the statistics of x, so that rows no longer affect each other."""
        return params

    def features(self, params: Params, x: Tensor) -> Tensor:
        return self(params, x, stop=-1)

    def read_out(self, params: Params, x: Tensor, head: Tensor) -> Tensor:
        """features(x) @ head, for a head (tasks, features, outputs)."""
        return self.features(params, x) @ head
