"""The curvature of each point's squared error with respect to the context."""

import torch
from torch import Tensor

from metarepro.models.model import Model
from metarepro.tensors import Params


def hessian_factors(model: Model, params: Params, x: Tensor) -> Tensor:
    """Fᵢ (tasks, points, outputs, context), with Hᵢ = FᵢᵀFᵢ = (2 / outputs) JᵢᵀJᵢ.

    This Gauss-Newton form is the exact Hessian of a ReLU network. Each row gets a context of its own,
    so one backward pass for each output gives the Jacobians Jᵢ of all points.
    """
    contexts = params["context"].expand(*x.shape[:-1], -1)
    output, pull_back, *_ = torch.func.vjp(lambda context: model(params | {"context": context}, x), contexts)
    picks = torch.eye(model.outputs, dtype=output.dtype, device=output.device)
    (jacobians,) = torch.func.vmap(lambda pick: pull_back(pick.expand_as(output)), out_dims=-2)(picks)
    return (2 / model.outputs) ** 0.5 * jacobians
