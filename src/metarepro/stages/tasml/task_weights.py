"""Rank the bank's tasks for every validation and test target."""

import numpy as np
import torch

from metarepro.runs.tasml import BANK_FILE, TaskWeights, tagged, targets_tagged
from metarepro.tasml import kernels
from metarepro.tasml.signatures import signatures
from metarepro.tasml.targets import draw_targets, target_source
from metarepro.training.hardware import use_device


def task_weights(run: TaskWeights) -> None:
    """A file for each split, with a row for each target that the run covers."""
    place = use_device("cpu", torch.get_num_threads())
    tasks, of_targets = (target_source(run.source, ways, place) for ways in (None, run.target_ways))
    bank = signatures(run.signature, tasks, np.load(run.bank.folder / BANK_FILE))
    splits = {
        split: signatures(run.signature, of_targets, draw_targets(of_targets, run.bank.seed, split, own))
        for split in ("val", "test")
        if (own := targets_tagged(split, run.covers))
    }
    targets = torch.cat(list(splits.values()))
    if run.kernel is None:
        alpha = -kernels.squared_distances(targets, bank)
    else:
        parameter = run.parameter or kernels.median_parameter(run.kernel, bank)
        alpha = kernels.task_weights(run.kernel, parameter, run.penalty or 0.0, bank, targets)
    for split, rows in zip(splits, alpha.split(list(map(len, splits.values()))), strict=True):
        np.save(run.folder / f"{split}.npy", rows.contiguous().numpy())


def weights_of(run: TaskWeights, split: str, target: int) -> np.ndarray:
    (item,) = tagged(split, (target,))
    piece = run.piece_with(item)
    row = targets_tagged(split, piece.holds).index(target)
    return np.asarray(np.load(piece.folder / f"{split}.npy", mmap_mode="r")[row])
