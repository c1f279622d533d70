"""Training one model without Snakemake. It makes and reuses the same runs, one after another."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from metarepro.config.loading import load, read_config, read_preset
from metarepro.errors import InputError, some
from metarepro.experiments.models import Models
from metarepro.experiments.study import Study
from metarepro.jobs.runner import carry_out
from metarepro.locations import PRESETS
from metarepro.saved.export import export_all
from metarepro.saved.model import SavedModel
from metarepro.store.runs import Run


def finish(run: Run) -> None:
    if not run.record.exists():
        for earlier in run.upstream:
            finish(earlier)
        carry_out(json.dumps(run.job()))


def train_model(settings: Mapping[str, Any] | Path, dataset: str, method: str, shots: int) -> SavedModel:
    config = load(read_config(settings) if isinstance(settings, Path) else settings, PRESETS)
    models = Models(Study(config, load(read_preset("paper", PRESETS), PRESETS)))
    path = models.path(dataset, method, shots)
    if path not in models.files:
        raise InputError(
            f"This config has no model {path.stem}. Add its data set, method and shots under `lava` or `tasml`. "
            f"It has {some((file.stem for file in models.files), 20)}."
        )
    models.files = {path: models.files[path]}
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            for run in models.runs():
                finish(run)
            export_all(models.job_file())
    finally:
        # Runs set these for a process of their own.
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)
    return SavedModel(path, config.plugins)
