"""The regression network. A context, if there is one, is concatenated to the input."""

from functools import partial

import torch

from metarepro.networks.layers import WIDE, Dense
from metarepro.networks.model import Model

# He's start, for networks with a context. With torch's smaller one the context barely reaches the output, and
# some seeds learn to predict zero and stay on that saddle. Steps on all weights need the smaller one to be stable.
HE_GAIN = 6**0.5


def mlp(
    inputs: int,
    outputs: int,
    *,
    width: int,
    depth: int,
    context: int,
    precision: torch.dtype | None,
    signed_features: bool = False,
    smooth: bool = False,
) -> Model:
    """With `depth` 0, a linear model.

    `signed_features` puts a linear layer before the head. The network can express the same functions, but a
    gradient step on the head can then lower one prediction to raise another: ReLU features are never negative.
    """
    gain = HE_GAIN if context else 1.0
    hidden = partial(Dense, smooth=smooth, precision=precision)
    body = [hidden("hidden0", inputs, width, context)] if depth else []
    body += [hidden(f"hidden{index}", width, width, gain=gain) for index in range(1, depth)]
    if signed_features:
        body.append(Dense("features", width, width, relu=False, precision=precision))
    model = Model([*body, Dense("head", width if depth else inputs, outputs, relu=False)], inputs, precision)
    model.factorable = [f"{layer.name}.weight" for layer in body if min(layer.inputs, layer.outputs) >= WIDE]
    return model
