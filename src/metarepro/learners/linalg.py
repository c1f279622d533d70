"""Batched positive-definite systems. A broken one gives NaN for its own task, and never raises,
so that a run which diverges cannot stop the runs stacked with it.
"""

from typing import Any

import torch
from torch import Tensor

# Up to this size, elimination written out in tensor operations fuses with its neighbours and beats LAPACK.
UNROLLED = 4
# Up to this size, the factor's derivative costs less than the Python of a custom one.
PLAINLY_DIFFERENTIATED = 16
# A bound on the rounding of a Gram matrix, in units of its trace times the precision.
ROUNDING = 4


def identity(like: Tensor) -> Tensor:
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)


def damped(matrix: Tensor, damping: Tensor | float) -> Tensor:
    return matrix + damping * identity(matrix)


def cholesky(matrix: Tensor) -> Tensor:
    factor, failure = torch.linalg.cholesky_ex(matrix)
    return torch.where(failure[..., None, None] == 0, factor, torch.nan)


class FactoredSolve(torch.autograd.Function):
    """Its derivative is one more solve with the same factor, which costs far less than that of the factor itself."""

    generate_vmap_rule = True

    @staticmethod
    def forward(matrix: Tensor, right: Tensor, factor: Tensor) -> Tensor:
        # Not cholesky_solve, which on a GPU synchronises and cannot be part of a CUDA graph.
        halfway = torch.linalg.solve_triangular(factor, right, upper=False)
        solution: Tensor = torch.linalg.solve_triangular(factor.mT, halfway, upper=True)
        return solution

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        context.save_for_backward(inputs[0], inputs[2], output)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        matrix, factor, solution = context.saved_tensors
        by_right = FactoredSolve.apply(matrix, slope, factor)
        return -by_right @ solution.mT, by_right, None


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """matrix (..., n, n) and right (..., n, k) to (..., n, k)."""
    size = matrix.shape[-1]
    if size > PLAINLY_DIFFERENTIATED:
        solution: Tensor = FactoredSolve.apply(matrix, right, cholesky(matrix.detach()))
        return solution
    if size > UNROLLED:
        return FactoredSolve.forward(matrix, right, cholesky(matrix))
    rows, numbers = torch.cat([matrix, right], -1), torch.arange(size, device=matrix.device)[:, None]
    for pivot in range(size):
        scaled = rows[..., pivot, None, :] / rows[..., pivot, pivot, None, None]
        rows = torch.where(numbers == pivot, scaled, rows - rows[..., pivot, None] * scaled)
    return rows[..., size:]


def ridge(features: Tensor, y: Tensor, penalty: Tensor | float) -> Tensor:
    """argmin ‖XW − Y‖² + penalty ‖W‖², (..., features, outputs), through the smaller of its two systems."""
    is_wide = features.shape[-2] <= features.shape[-1]
    gram = features @ features.mT if is_wide else features.mT @ features
    # Learned features can grow until rounding in their Gram matrix outweighs the penalty, and the solve would fail.
    rounding = ROUNDING * torch.finfo(gram.dtype).eps * (gram * identity(gram)).sum((-2, -1), keepdim=True)
    system = damped(gram, rounding.clamp(min=penalty))
    return (solve(system, y).mT @ features).mT if is_wide else solve(system, features.mT @ y)
