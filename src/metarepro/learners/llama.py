"""LLAMA (Grant et al. 2018): gradient steps, and η log det H(θ′) added to the outer loss.

H (tasks, context, context) is the damped Gauss-Newton matrix of the support's mean loss.
"""

from dataclasses import dataclass

from torch import Tensor

from metarepro.learners.curvature import hessian_factors
from metarepro.learners.gradient import GradientSteps
from metarepro.learners.linalg import cholesky, damped
from metarepro.tensors import Params, Tasks


@dataclass(kw_only=True)
class Llama(GradientSteps):
    damping: float
    log_det_weight: float

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        adapted = self.adapt(params, tasks.support)
        factors = hessian_factors(self, adapted, tasks.support.x).flatten(1, 2)
        hessian = damped(factors.mT @ factors / tasks.support.x.shape[1], self.damping)
        log_det = 2 * cholesky(hessian).diagonal(dim1=-2, dim2=-1).log().sum(-1)
        return self.query_loss(adapted, tasks.query) + self.log_det_weight * log_det
