"""The curvature of each point's loss with respect to the context."""

import torch
from torch import Tensor

from metarepro.learners.base import Learner
from metarepro.tensors import Params


def hessian_factors(learner: Learner, params: Params, x: Tensor) -> Tensor:
    """Fᵢ = RᵢJᵢ (tasks, points, rank, context), so that FᵢᵀFᵢ is the Gauss-Newton matrix JᵢᵀH_out Jᵢ.

    For a ReLU network that is the exact Hessian. Each row gets a context of its own, so one backward pass for
    each row of R serves all points. That needs rows to be independent, hence the fixed statistics.
    """
    params = learner.model.with_statistics(params, x)
    contexts = params["context"].expand(*x.shape[:-1], -1)
    output, pull_back, *_ = torch.func.vjp(lambda context: learner.model(params | {"context": context}, x), contexts)
    factors: Tensor = torch.func.vmap(pull_back, in_dims=-2, out_dims=-2)(learner.loss.hessian_root(output))[0]
    return factors
