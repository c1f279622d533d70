"""LS Meta-Learn: the head is the ridge regression of the support's targets on its learned features.

W = Xᵀ(XXᵀ + λI)⁻¹Y, with features X (tasks, points, features) and targets Y (tasks, points, outputs).
"""

from dataclasses import dataclass

from torch import Generator, Tensor

from metarepro.learners.base import Learner
from metarepro.learners.linalg import ridge
from metarepro.tensors import Params, Points


@dataclass(kw_only=True)
class Ridge(Learner):
    penalty: float

    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        return {name: params[name] for name in self.model.parts["body"]}

    def adapt(self, params: Params, support: Points) -> Params:
        return params | {"head": ridge(self.model.features(params, support.x), support.y, self.penalty)}

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return self.model.read_out(adapted, x, adapted["head"])
