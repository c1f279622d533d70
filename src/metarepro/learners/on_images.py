"""Any learner, on Conv-4 or on a user's `network`.

The network is cut before the first layer that the learner adapts. The trunk runs once for each image, however
many inner steps, particles or Jacobians there are, and the learner sees the rest as its whole model.
Both parts normalise queries by the support's statistics, unless `query_statistics` is set.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Generator, Tensor

from metarepro.component import Component
from metarepro.learners.base import Learner
from metarepro.networks.conv4 import SUPPORT, NormalisedModel, conv4_layers, run_layers
from metarepro.networks.model import Model
from metarepro.networks.own_layers import own_layers
from metarepro.tensors import Params, Points, Tasks


class OnImages(Learner):
    def __init__(
        self,
        inputs: tuple[int, int, int],
        outputs: int,
        *,
        learner_on: Callable[[Model], Learner],
        part: str,
        filters: int,
        context: int,
        query_statistics: bool,
        precision: torch.dtype | None,
        network: Component | None = None,
        by_class: bool = False,
    ) -> None:
        own = network and own_layers(network, inputs[0], outputs, context, by_class)
        layers, sizes = zip(
            *own or conv4_layers(inputs[0], outputs, filters, context, precision, by_class), strict=True
        )
        adapted = set(Model(layers, sizes[0], precision).parts[part]) or {"head.weight"}
        cut = next(index for index, layer in enumerate(layers) if adapted & layer.init(Generator()).keys())
        self.trunk, self.query_statistics = list(layers[:cut]), query_statistics
        self.inner = learner_on(NormalisedModel(layers[cut:], sizes[cut], precision))
        super().__init__(model=self.inner.model, loss=self.inner.loss, part=part)
        self.buffers = self.inner.buffers  # type: ignore[misc]

    def init(self, generator: Generator) -> Params:
        trunk = {name: value for layer in self.trunk for name, value in layer.init(generator).items()}
        return trunk | self.inner.init(generator)

    def through_trunk(self, params: Params, images: Tensor) -> tuple[Tensor, Params]:
        """Images are bytes, (tasks, points, height, width, 3)."""
        exact = next(value.dtype for value in params.values() if value.is_floating_point())
        features, params = run_layers(self.trunk, params, (images.flatten(-3).to(exact) - 128) / 64)
        return features.to(exact), params

    def given(self, params: Params, support: Points) -> tuple[Params, Points]:
        features, with_statistics = self.through_trunk(params, support.x)
        return params if self.query_statistics else with_statistics | {SUPPORT: features}, Points(features, support.y)

    def encoded(self, params: Params, tasks: Tasks) -> tuple[Params, Tasks]:
        params, support = self.given(params, tasks.support)
        return params, Tasks(support, Points(self.through_trunk(params, tasks.query.x)[0], tasks.query.y))

    def adapt(self, params: Params, support: Points) -> tuple[Params, Any]:
        params, support = self.given(params, support)
        return params, self.inner.adapt(params, support)

    def predict(self, adapted: tuple[Params, Any], x: Tensor) -> Tensor:
        return self.inner.predict(adapted[1], self.through_trunk(adapted[0], x)[0])

    def noise_size(self, params: Params, queries: int) -> int:
        return self.inner.noise_size(params, queries)

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        return self.inner.outer_loss(*self.encoded(params, tasks), noise)

    def after_step(self, before: Params, after: Params, tasks: Tasks) -> Params:
        if type(self.inner).after_step is Learner.after_step:
            return after
        given, tasks = self.encoded(before, tasks)
        updated = self.inner.after_step(given, given | after, tasks)
        return {name: updated[name] for name in after}
