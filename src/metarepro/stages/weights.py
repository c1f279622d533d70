"""Rank the bank's tasks for every validation and test target."""

from pathlib import Path

import numpy as np
import torch

from metarepro.component import Component
from metarepro.conditioning.kernels import median_parameter, squared_distances, task_weights
from metarepro.conditioning.signatures import signatures
from metarepro.training.hardware import use_device

SPLITS = ("val", "test")


def run(
    out: Path,
    *,
    source: Component,
    bank: Path,
    signature: str,
    kernel: str | None = None,
    parameter: float | None = None,
    penalty: float = 0.0,
) -> None:
    """Without a `kernel`, tasks are ranked by distance. Without a `parameter`, the median distance sets it."""
    tasks = source.build(device=use_device("cpu", torch.get_num_threads()), precision=None)
    train, *targets = (signatures(signature, tasks, np.load(bank / f"{split}.npy")) for split in ("train", *SPLITS))
    if kernel is None:
        alpha = -squared_distances(torch.cat(targets), train)
    else:
        parameter = median_parameter(kernel, train) if parameter is None else parameter
        alpha = task_weights(kernel, parameter, penalty, train, torch.cat(targets))
    for split, rows in zip(SPLITS, alpha.split([len(group) for group in targets]), strict=True):
        np.save(out / f"{split}.npy", rows.contiguous().numpy())
