"""From finished runs to model files, each from the setting and seed that were best on validation tasks."""

import json
from dataclasses import replace
from typing import Any

import torch

from metarepro.data.families.pool import Pool
from metarepro.data.stores.labelled import LabelledSet, read_column_names
from metarepro.data.stores.levels import read_levels
from metarepro.data.stores.table_columns import Column
from metarepro.data.tasks.episodes import Episodes
from metarepro.data.tasks.regression import RegressionTasks
from metarepro.data.tasks.source import TaskSource
from metarepro.data.tasks.table import TableTasks
from metarepro.runs.features import Centre
from metarepro.runs.saving import FineTuning, Predictor, SaveModel, Tuned
from metarepro.runs.setup import Setup
from metarepro.saved.backbones import stored_backbone
from metarepro.saved.bank import small_bank
from metarepro.saved.files import write_model
from metarepro.saved.temperature import temperatures
from metarepro.store.scores import CHOICE_FILE
from metarepro.tensors import Params
from metarepro.training.calibration import calibration
from metarepro.training.selection import Opened, best_on_validation


def regression_columns(source: TableTasks | RegressionTasks, setup: Setup) -> dict[str, Any]:
    if isinstance(source, TableTasks):
        columns = {"input_columns": source.table.inputs, "output_columns": source.table.outputs}
        return columns | {
            "named": True,
            "missing": setup["source"].options["store"].reader.options["layout"]["missing"],
        }
    names = [f"x{index}" for index in range(source.inputs)] + [f"y{index}" for index in range(source.outputs)]
    scaled = source.family.scaling if isinstance(source.family, Pool) else []
    # The position that windows put before their stored columns is not scaled.
    scaling = [(0.0, 1.0)] * (len(names) - len(scaled)) + scaled
    all_columns = [Column(name, *scale) for name, scale in zip(names, scaling, strict=True)]
    return {
        "input_columns": all_columns[: source.inputs],
        "output_columns": all_columns[source.inputs :],
        "named": False,
    }


def example_steps(predictor: Predictor) -> tuple[dict[str, Any], dict[str, Params]]:
    """What lies between a user's example and the learner's input."""
    images, features = predictor.images, predictor.features
    description = {
        "image_size": LabelledSet(images.folder).x.shape[1] if images else None,
        "image_levels": read_levels(images.folder) if images else None,
        "columns": read_column_names(features.folder) if features else None,
        "backbone": None,
    }
    groups = {}
    if features and images:
        description["backbone"], groups["backbone"] = stored_backbone(features, predictor.downloaded)
    if features and isinstance(predictor.candidate.setup["source"].options["store"], Centre):
        groups["centre"] = {"mean": torch.from_numpy(LabelledSet(features.folder).training_mean())}
    return description, groups


def with_bank(source: TaskSource, tuning: FineTuning, seed: int) -> tuple[dict[str, Any], Params]:
    bank, objective = small_bank(source, tuning.bank, seed), tuning.objective
    size = len(bank["recipes"])
    # The same share of a smaller bank reaches as far from the target.
    top_m = max(round(objective.top_m * size / tuning.bank), min(objective.top_m, objective.batch))
    return vars(objective) | {"top_m": top_m, "bank": size, "signature": tuning.signature}, bank


def as_chosen(predictor: Predictor | Tuned) -> Predictor:
    if isinstance(predictor, Predictor):
        return predictor
    choice = json.loads((predictor.choice.folder / CHOICE_FILE).read_text())
    chosen = predictor.options[choice["candidate"]]
    if not (chosen.tuning and choice["steps"]):
        return replace(chosen, tuning=None)
    objective = replace(chosen.tuning.objective, steps=choice["steps"])
    return replace(chosen, tuning=replace(chosen.tuning, objective=objective))


def export(run: SaveModel) -> None:
    options = list(map(as_chosen, run.predictors))
    best, seed = best_on_validation([option.candidate for option in options], run.validation_tasks)
    predictor, opened = options[best], Opened(options[best].candidate)
    source = opened.source
    description: dict[str, Any] = run.labels | {"seed": seed}
    description |= {role: part for role, part in opened.setups[seed].items() if role != "source"}
    description |= {key: getattr(source, key) for key in ("inputs", "outputs", "support_size", "query_size")}
    groups = {"params": opened.params[seed]}
    if isinstance(source, TableTasks | RegressionTasks):
        description |= regression_columns(source, predictor.candidate.setup)
        groups["calibration"] = calibration(opened.learners[seed], opened.params[seed], source, run.validation_tasks)
    else:
        steps, tensors = example_steps(predictor)
        description, groups = description | steps, groups | tensors
        assert isinstance(source, Episodes)
        like, tasks = predictor.candidate.setup["source"], run.validation_tasks
        groups["calibration"] = temperatures(opened.learners[seed], opened.params[seed], source, like, tasks)
    description["tasml"] = None
    if predictor.tuning:
        description["tasml"], groups["bank"] = with_bank(source, predictor.tuning, seed)
    write_model(run.path, description, groups)
