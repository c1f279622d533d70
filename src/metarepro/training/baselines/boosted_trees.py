"""LightGBM on all training rows. It grows until validation episodes, with their offsets, stop improving."""

from typing import Any

import lightgbm
import numpy as np
import torch

from metarepro.learners.tables.trees import as_tensor
from metarepro.randomness import stream
from metarepro.tensors import Params
from metarepro.training.baselines.fitting import SHARES, Fit, Fitting
from metarepro.training.selection import unit_means

# Leaves a tree, and the least rows in a leaf.
TRIALS = [(4, 5), (15, 10), (63, 20), (255, 20)]
SETTINGS = {"objective": "l2", "learning_rate": 0.1, "feature_fraction": 0.9, "max_bin": 255, "verbose": -1}
REPEATABLE = {"num_threads": 1, "deterministic": True, "force_row_wise": True, "feature_pre_filter": False}
MOST_TREES, TREES_A_CHECK, PATIENCE = 1000, 10, 3
MOST_NUMBERS = 2**25


def boosted_trees(fitting: Fitting) -> Fit:
    source, shots = fitting.source, fitting.source.support_size

    def arrays(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Inputs by row, and outputs by column."""
        x, y = source.points(torch.from_numpy(rows))
        return x.numpy().copy(), y.T.numpy().copy()

    rows, weights = source.training_rows()
    kept = np.sort(stream("trees").permutation(len(rows))[: MOST_NUMBERS // source.inputs])
    x, y = arrays(rows[kept])
    checked = np.unique(np.concatenate([recipes.ravel() for recipes in fitting.validation]))
    checked_x, checked_y = arrays(checked)
    places = [np.searchsorted(checked, recipes[..., 0]) for recipes in fitting.validation]

    def error(predicted: np.ndarray, data: Any) -> tuple[str, float, bool]:
        def by_share(group: np.ndarray) -> np.ndarray:
            support, queries = np.split((data.get_label() - predicted)[group], [shots], axis=1)
            return queries.var(1)[:, None] + (queries.mean(1)[:, None] - np.outer(support.mean(1), SHARES.numpy())) ** 2

        return "error", unit_means(source, fitting.validation, map(by_share, places))[1].mean(0).min(), False

    def grown(output: int, leaves: int, least_rows: int) -> str:
        settings = SETTINGS | REPEATABLE | {"num_leaves": leaves, "min_data_in_leaf": least_rows, "metric": "None"}
        training = lightgbm.Dataset(x, y[output].copy(), weight=weights[kept] / weights[kept].mean(), params=settings)
        trees, errors = lightgbm.Booster(settings, training), []
        trees.add_valid(training.create_valid(checked_x, checked_y[output].copy(), params=settings), "validation")
        for _ in range(MOST_TREES // TREES_A_CHECK):
            for _ in range(TREES_A_CHECK):
                trees.update()
            errors.append(trees.eval_valid(error)[0][2])
            if len(errors) - np.argmin(errors) > PATIENCE:
                break
        return trees.model_to_string(TREES_A_CHECK * (1 + int(np.argmin(errors))))

    def for_outputs(leaves: int, least_rows: int) -> Params:
        return {f"trees{output}": as_tensor(grown(output, leaves, least_rows)) for output in range(source.outputs)}

    return fitting.best_with_share({f"{trial[0]} leaves": [for_outputs(*trial)] for trial in TRIALS})
