"""A linear model with a random intercept and random slopes for each task, fitted by EM.

For one output, y = Xβ + Zb + ε, with b ~ N(0, Σ) and ε ~ N(0, σ²). X is [1, x], and Z is some of its columns.
"""

import torch
from torch import Tensor

from metarepro.learners.linalg import damped
from metarepro.learners.tables.posterior import LEAST_NOISE
from metarepro.tensors import Params
from metarepro.training.baselines.fitting import Fit, Fitting

MOST_GROUPS, MOST_ROWS, MOST_NUMBERS, MOST_RANDOM_SLOPES = 500, 300, 2**25, 32
MOST_ROUNDS, TOLERANCE = 200, 1e-4
# Indicators of categories add up to the intercept, so β needs some penalty.
PENALTY = 1e-3


def by_em(x: Tensor, y: Tensor, random: Tensor, count: int, is_diagonal: bool) -> tuple[Tensor, Tensor, Tensor]:
    """x (groups, rows, columns) and y (groups, rows, 1), with `count` rows that are not padding. β, a root of Σ, σ²."""
    z, flat = x[..., random], x.flatten(0, 1)
    zz, zx, zy, xx, xy = z.mT @ z, z.mT @ x, z.mT @ y, flat.T @ flat, flat.T @ y.flatten(0, 1)
    root, noise = 0.3 * torch.eye(len(random), dtype=x.dtype), x.new_tensor(0.5)
    for _ in range(MOST_ROUNDS):
        # b's posterior covariance is σ² times this.
        gain = root @ torch.linalg.solve(damped(root.T @ zz @ root, noise), root.T.expand_as(zz))
        # Generalised least squares: EM's own step for β crawls when tasks differ much.
        shrunk = (gain @ zx).flatten(0, 1).T
        fixed = torch.linalg.solve(
            damped(xx - shrunk @ zx.flatten(0, 1), PENALTY * noise), xy - shrunk @ zy.flatten(0, 1)
        )
        effects = gain @ (zy - zx @ fixed)
        covariance = (effects @ effects.mT + noise * gain).mean(0)
        squares = y.square().sum() + (fixed * (xx @ fixed - 2 * xy)).sum()
        squares += (effects * (zz @ effects - 2 * (zy - zx @ fixed))).sum() + noise * (gain * zz).sum()
        before, noise = (root, noise), (squares / count).clamp(min=LEAST_NOISE)
        root = torch.linalg.cholesky(damped(covariance.diag().diag() if is_diagonal else covariance, 1e-10))
        if (root - before[0]).abs().max() < TOLERANCE * noise.sqrt() and (noise / before[1] - 1).abs() < TOLERANCE:
            break
    return fixed[:, 0], root, noise


def mixed_effects(fitting: Fitting) -> Fit:
    inputs, outputs = fitting.source.inputs, fitting.source.outputs
    (x, y), mask = fitting.groups(min(MOST_GROUPS, MOST_NUMBERS // (MOST_ROWS * inputs)), MOST_ROWS)
    x = torch.cat([mask[..., None], x], -1)
    within = (x - x.sum(1, keepdim=True) / mask.sum(1)[:, None, None]) * mask[..., None]
    variation = within.square().sum((0, 1))
    # Slopes go to the inputs that vary within tasks, and of many to those that tell most about the outputs there.
    telling = (within.flatten(0, 1).T @ y.flatten(0, 1)).square().sum(1) / variation.clamp(min=1e-9)
    sloped = [int(column) for column in telling.argsort(descending=True, stable=True) if variation[column] > 1e-6]

    def fitted(columns: list[int], is_diagonal: bool) -> Params:
        random = torch.tensor([0, *columns])
        found = (by_em(x, y[..., [output]], random, int(mask.sum()), is_diagonal) for output in range(outputs))
        fixed, roots, noise = map(torch.stack, zip(*found, strict=True))
        return {
            "intercept": fixed[:, 0].clone(),
            "slopes": fixed[:, 1:].T,
            "effects": x.new_zeros(outputs, 1 + inputs, len(random)).index_copy(1, random, roots),
            "noise": noise[:, None],
            "sharpness": x.new_zeros(outputs, 1, 1),
            "amplitude": x.new_zeros(outputs, 1),
        }

    slopes = sloped[:MOST_RANDOM_SLOPES]
    options = {
        "full covariance": (slopes, False),
        "diagonal covariance": (slopes, True),
        "no random slopes": ([], True),
    }
    return fitting.best({words: fitted(*option) for words, option in options.items()})
