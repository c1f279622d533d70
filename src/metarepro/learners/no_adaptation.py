"""A model that ignores the support: the error that meta-learning has to beat."""

from metarepro.learners.base import Learner
from metarepro.tensors import Params, Points


class NoAdaptation(Learner):
    def adapt(self, params: Params, support: Points) -> Params:
        return params
