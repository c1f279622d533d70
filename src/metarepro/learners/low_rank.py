"""MAML and BOIL on embeddings, which keep their changes to the wide weights as factors in adapting as in training."""

from metarepro.learners.gradient import GradientSteps
from metarepro.tensors import Params, Points


class LowRankSteps(GradientSteps):
    def adapt(self, params: Params, support: Points) -> Params:
        return self.factored(params, support) or super().adapt(params, support)
