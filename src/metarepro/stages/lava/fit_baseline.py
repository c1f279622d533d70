"""Fit one of a table's baselines to the training rows, with the settings that validation tasks prefer."""

import torch

from metarepro.data.tasks.table import TableTasks
from metarepro.runs.lava import FitBaseline
from metarepro.store.notes import write_notes
from metarepro.training.baselines.fitting import Fitting
from metarepro.training.hardware import use_device
from metarepro.training.selection import Opened
from metarepro.training.setup import assemble, save_params


@torch.no_grad()
def fit_baseline(run: FitBaseline) -> None:
    learner, source = assemble(run.setup, use_device("cpu"))
    assert isinstance(source, TableTasks)
    networks = [list(Opened(network).params.values()) for network in run.networks]
    by_seed, chosen = run.fit.build(Fitting(source, learner, networks, run.validation_tasks))
    for index, seed in enumerate(run.seeds):
        save_params(run.folder, seed, by_seed[index % len(by_seed)])
    write_notes(run.folder, [chosen])
