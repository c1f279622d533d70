"""Batched positive-definite systems. A broken one gives NaN for its own task, and never raises,
so that a run which diverges cannot stop the runs stacked with it.
"""

import torch
from torch import Tensor

# Up to this size, elimination written out in tensor operations fuses with its neighbours and beats LAPACK.
UNROLLED = 4


def identity(like: Tensor) -> Tensor:
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)


def damped(matrix: Tensor, damping: float) -> Tensor:
    return matrix + damping * identity(matrix)


def cholesky(matrix: Tensor) -> Tensor:
    factor, failure = torch.linalg.cholesky_ex(matrix)
    return torch.where(failure[..., None, None] == 0, factor, torch.nan)


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """matrix (..., n, n) and right (..., n, k) to (..., n, k)."""
    size = matrix.shape[-1]
    if size > UNROLLED:
        # Not cholesky_solve, which on a GPU synchronises and cannot be part of a CUDA graph.
        factor = cholesky(matrix)
        halfway = torch.linalg.solve_triangular(factor, right, upper=False)
        solution: Tensor = torch.linalg.solve_triangular(factor.mT, halfway, upper=True)
        return solution
    rows, numbers = torch.cat([matrix, right], -1), torch.arange(size, device=matrix.device)[:, None]
    for pivot in range(size):
        scaled = rows[..., pivot, None, :] / rows[..., pivot, pivot, None, None]
        rows = torch.where(numbers == pivot, scaled, rows - rows[..., pivot, None] * scaled)
    return rows[..., size:]


def ridge(features: Tensor, y: Tensor, penalty: float) -> Tensor:
    """argmin ‖XW − Y‖² + penalty ‖W‖², (..., features, outputs), through the smaller of its two systems."""
    points, width = features.shape[-2:]
    if points <= width:
        return (solve(damped(features @ features.mT, penalty), y).mT @ features).mT
    return solve(damped(features.mT @ features, penalty), features.mT @ y)
