"""The regression network. A context, if there is one, is concatenated to the input."""

import torch

from metarepro.models.layers import Dense
from metarepro.models.model import Model


def mlp(
    inputs: int, outputs: int, *, width: int, depth: int, context: int, precision: torch.dtype | None
) -> Model:
    """With `depth` 0, a linear model."""
    sizes = [inputs] + [width] * depth
    hidden = [
        Dense(f"hidden{index}", size, width, context if index == 0 else 0, precision=precision)
        for index, size in enumerate(sizes[:-1])
    ]
    return Model([*hidden, Dense("head", sizes[-1], outputs, relu=False)], inputs, precision)
