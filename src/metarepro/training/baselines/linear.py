"""The baselines that need no more than a ridge regression."""

import numpy as np
import torch

from metarepro.data.tasks.table import TableTasks
from metarepro.tensors import Params
from metarepro.training.baselines.fitting import Fit, Fitting

PENALTIES = torch.logspace(-4, 4, 17, dtype=torch.float64)
POOLED_PENALTIES = torch.logspace(-7, 2, 10, dtype=torch.float64)
ROWS_PER_CHUNK = 2**14


def ridge_regressions(source: TableTasks) -> dict[str, Params]:
    """On all training rows, for each of POOLED_PENALTIES."""
    rows, weights = source.training_rows()
    size = source.inputs + source.outputs
    mean, products = torch.zeros(size, dtype=torch.float64), torch.zeros(size, size, dtype=torch.float64)
    for chunk in np.array_split(np.arange(len(rows)), len(rows) // ROWS_PER_CHUNK + 1):
        points = torch.cat(source.points(torch.from_numpy(rows[chunk])), -1).double()
        weighted = points * torch.from_numpy(weights[chunk, None] / weights.sum())
        mean, products = mean + weighted.sum(0), products + weighted.T @ points
    gram, moment = (products - mean.outer(mean))[: source.inputs].tensor_split([source.inputs], dim=1)
    centre, level = mean.tensor_split([source.inputs])
    found = {}
    for penalty in POOLED_PENALTIES:
        slopes = torch.linalg.solve(gram + penalty * torch.eye(len(gram)), moment)
        found[f"penalty {penalty:.2g}"] = {"slopes": slopes, "intercept": level - centre @ slopes}
    return found


def support_mean(fitting: Fitting) -> Fit:
    slopes = torch.zeros(fitting.source.inputs, fitting.source.outputs, dtype=torch.float64)
    return Fit([{"slopes": slopes, "intercept": slopes[0].clone(), "share": torch.tensor(1.0)}])


def per_task_ridge(fitting: Fitting) -> Fit:
    best = PENALTIES[int(fitting.errors({"penalty": PENALTIES[:, None, None]}).argmin())]
    return Fit([{"penalty": best.clone()}], f"penalty {best:.2g}")


def pooled_linear(fitting: Fitting) -> Fit:
    regressions = ridge_regressions(fitting.source)
    return fitting.best({words: params | {"share": torch.tensor(0.0)} for words, params in regressions.items()})


def pooled_offset(fitting: Fitting) -> Fit:
    linear = {f"pooled_linear with {words}": [params] for words, params in ridge_regressions(fitting.source).items()}
    several = len(fitting.networks) > 1
    neural = {f"pooled_mlp{f' {number}' * several}": seeds for number, seeds in enumerate(fitting.networks, 1)}
    return fitting.best_with_share(linear | neural)
