"""Training one model without Snakemake. It makes and reuses the same runs, one after another."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from metarepro.config.loading import read_config
from metarepro.errors import InputError, some
from metarepro.experiments.study import Study
from metarepro.jobs.making import finish
from metarepro.locations import PRESETS
from metarepro.planning.models import is_another_model, model_path, models_of
from metarepro.planning.plan import in_order
from metarepro.planning.reasons import code_notice
from metarepro.progress import log
from metarepro.saved.model import SavedModel
from metarepro.store.records import is_finished
from metarepro.targets.catalogue import load_config


def train_model(settings: Mapping[str, Any] | Path, dataset: str, method: str, shots: int) -> SavedModel:
    study = Study(load_config(read_config(settings) if isinstance(settings, Path) else settings, PRESETS))
    models, path = models_of(study), model_path(study.config.name, dataset, method, shots)
    if not (model := models.get(path)):
        raise InputError(
            f"This config has no model {path.stem}. Add its data set, method and shots under `lava` or `tasml`. "
            f"It has {some((file.stem for file in models), 20)}."
        )
    if is_another_model(model):
        model = replace(model, path=path.parent.with_name("trained") / f"{path.stem}-{model.key[:8]}{path.suffix}")
        log.warning("%s is the workflow's, from other settings, so this model is %s.", path, model.path)
    pending = {} if is_finished(model) else study.store.locate(model.upstream)
    for line in code_notice(study.store, pending.values()):
        log.warning("%s", line)
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            for run in in_order([model], pending):
                finish(run)
    finally:
        # Runs set these for a process of their own.
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)
    return SavedModel(model.path, study.config.plugins)
