"""A user's module that maps images to features, as layers in Conv-4's place: then any context, and a head."""

from torch import Generator, Tensor

from metarepro.component import Component
from metarepro.networks.backbones import CHANNELS, FEATURES
from metarepro.networks.class_context import ClassContextHead
from metarepro.networks.conv4 import GAIN, Film
from metarepro.networks.functional import Functional
from metarepro.networks.layers import Dense, Layer, Normalising
from metarepro.tensors import Params


class ImageModule(Normalising):
    name = "network"

    def __init__(self, network: Component, side: int) -> None:
        shape = (CHANNELS, side, side)
        self.module = Functional(lambda: network.build(CHANNELS, FEATURES), shape, network.factory, has_head=False)

    def init(self, generator: Generator) -> Params:
        return self.module.init(generator)

    def with_statistics(self, params: Params, x: Tensor) -> tuple[Tensor, Params]:
        channels_first = x.unflatten(-1, (-1, CHANNELS)).mT.flatten(-2)
        result = self.module(params, channels_first, params.get(f"{self.name}.statistics"))
        return result.output, {f"{self.name}.statistics": result.statistics}


class Modulation(Film):
    """x ⊙ (1 + cA) + cB. Unlike Conv-4's FiLM it has no relu, since features may have either sign."""

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        gain, shift = (params["context"] @ params["film.weight"]).chunk(2, -1)
        return x * (1 + gain) + shift


def own_layers(
    network: Component, side: int, outputs: int, context: int, by_class: bool = False
) -> list[tuple[Layer, int]]:
    """Each layer, with the size of its input."""
    body = ImageModule(network, side)
    features = body.module.trial.output.shape[1]
    layers: list[tuple[Layer, int]] = [(body, side**2 * CHANNELS)]
    if context and by_class:
        return [*layers, (ClassContextHead(features, outputs, context), features)]
    layers += [(Modulation(features, context), features)] if context else []
    return [*layers, (Dense("head", features, outputs, relu=False, gain=GAIN), features)]
