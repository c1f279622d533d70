"""Kernels between signatures, and the task weights α(D) = (K + λI)⁻¹ v(D).

All of it is float64: with λ = 1e-8, float32 picks different tasks.
"""

import torch
from torch import Tensor

from metarepro.errors import InputError

ROWS_PER_CHUNK = 512


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    norms = left.square().sum(1, keepdim=True), right.square().sum(1)
    squared = torch.addmm(norms[0], left, right.T, alpha=-2).add_(norms[1])
    # Cancellation leaves duplicates about 1e-16 apart. The Laplace kernel's square root would make that
    # 1e-8, which is as large as λ, and the matrix would no longer be positive definite.
    return torch.threshold_(squared, 1e-13 * float(norms[0].max()), 0)


def similarities(kernel: str, parameter: float, left: Tensor, right: Tensor) -> Tensor:
    """Gaussian exp(−γ‖Δ‖²) or Laplace exp(−‖Δ‖/σ), with `parameter` as γ or σ."""
    squared = squared_distances(left, right)
    return (squared.mul_(-parameter) if kernel == "gaussian" else squared.sqrt_().div_(-parameter)).exp_()


def median_parameter(kernel: str, bank: Tensor) -> float:
    """The γ or σ at which two tasks at the median distance have similarity 1/e."""
    squared = float(torch.pdist(bank[:1000]).median()) ** 2
    return 1 / squared if kernel == "gaussian" else squared**0.5


def task_weights(kernel: str, parameter: float, penalty: float, bank: Tensor, targets: Tensor) -> Tensor:
    """bank (N, size) and targets (targets, size) to α (targets, N). It holds one N × N matrix."""
    if kernel == "linear":
        return linear_weights(parameter, penalty, bank, targets)
    matrix = bank.new_zeros(len(bank), len(bank))
    for start in range(0, len(bank), ROWS_PER_CHUNK):
        rows = slice(start, start + ROWS_PER_CHUNK)
        matrix[rows, start:] = similarities(kernel, parameter, bank[rows], bank[start:])
    matrix.diagonal().add_(penalty)
    # The transpose is column-major with its lower triangle filled, which LAPACK factors without a copy.
    factor, failure = matrix.mT, torch.zeros((), dtype=torch.int32)
    torch.linalg.cholesky_ex(factor, out=(factor, failure))
    if failure:
        raise InputError(f"The {kernel} kernel matrix is singular at λ = {penalty}. Raise `tasml.kernel_penalty`.")
    halfway = torch.linalg.solve_triangular(factor, similarities(kernel, parameter, bank, targets), upper=False)
    return torch.linalg.solve_triangular(factor.mT, halfway, upper=True).T


def linear_weights(offset: float, penalty: float, bank: Tensor, targets: Tensor) -> Tensor:
    """⟨Φ, Φ′⟩ + c has low rank. With B = [Φ, √c], (BBᵀ + λI)⁻¹B = B(BᵀB + λI)⁻¹, a small system."""
    bank, targets = (torch.nn.functional.pad(side, (0, 1), value=offset**0.5) for side in (bank, targets))
    gram = bank.T @ bank
    gram.diagonal().add_(penalty)
    return (bank @ torch.linalg.solve(gram, targets.T)).T
