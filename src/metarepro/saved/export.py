"""From finished runs to model files, each from the setting and seed that were best on validation tasks."""

import json
from pathlib import Path
from typing import Any

import torch

from metarepro.data.encoding import Column
from metarepro.data.families.pool import Pool
from metarepro.data.labelled import LabelledSet, read_column_names
from metarepro.data.regression import RegressionTasks
from metarepro.data.source import TaskSource
from metarepro.data.table_tasks import TableTasks
from metarepro.saved.backbones import stored_backbone
from metarepro.saved.bank import small_bank
from metarepro.saved.files import write_model
from metarepro.store.code import add_plugin_folder
from metarepro.store.runs import from_json
from metarepro.store.scores import CHOICE_FILE
from metarepro.tensors import Params
from metarepro.training.selection import Opened, best_on_validation


def regression_columns(source: TableTasks | RegressionTasks) -> dict[str, Any]:
    if isinstance(source, TableTasks):
        return {"input_columns": source.table.inputs, "output_columns": source.table.outputs, "named": True}
    names = [f"x{index}" for index in range(source.inputs)] + [f"y{index}" for index in range(source.outputs)]
    scaled = source.family.scaling if isinstance(source.family, Pool) else []
    # The position that windows put before their stored columns is not scaled.
    scaling = [(0.0, 1.0)] * (len(names) - len(scaled)) + scaled
    columns = [Column(name, *scale) for name, scale in zip(names, scaling, strict=True)]
    return {"input_columns": columns[: source.inputs], "output_columns": columns[source.inputs :], "named": False}


def example_steps(candidate: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Params]]:
    """What lies between a user's example and the learner's input."""
    images, features = candidate.get("images"), candidate.get("features")
    description = {
        "image_size": LabelledSet(images).x.shape[1] if images else None,
        "columns": read_column_names(features) if features else None,
        "backbone": None,
    }
    groups = {}
    if features and images:
        description["backbone"], groups["backbone"] = stored_backbone(features, candidate["backbone"])
    if features and candidate["setup"]["source"].options["store"] != features:
        groups["centre"] = {"mean": torch.from_numpy(LabelledSet(features).training_mean())}
    return description, groups


def with_bank(source: TaskSource, tasml: dict[str, Any], seed: int) -> tuple[dict[str, Any], Params]:
    bank = small_bank(source, tasml["bank"], seed)
    # The same share of a smaller bank reaches as far from the target.
    top_m = max(round(tasml["top_m"] * len(bank["recipes"]) / tasml["bank"]), min(tasml["top_m"], tasml["batch"]))
    return tasml | {"bank": len(bank["recipes"]), "top_m": top_m}, bank


def as_chosen(candidate: dict[str, Any]) -> Any:
    """A tuned method's candidate has `options`, and the run that made its `choice` among them."""
    if "choice" not in candidate:
        return candidate
    choice = json.loads((candidate["choice"] / CHOICE_FILE).read_text())
    chosen = candidate["options"][choice["candidate"]]
    return chosen | {"tasml": chosen["tasml"] | {"steps": choice["steps"]} if choice["steps"] else None}


def export(path: Path, labels: dict[str, Any], candidates: list[dict[str, Any]], validation_tasks: int) -> None:
    options = list(map(as_chosen, candidates))
    best, seed = best_on_validation(options, validation_tasks)
    candidate, opened = options[best], Opened(options[best])
    source = opened.source
    description = labels | {"seed": seed, "tasml": None}
    description |= {role: candidate["setup"][role] for role in ("learner", "model", "loss")}
    description |= {key: getattr(source, key) for key in ("inputs", "outputs", "support_size", "query_size")}
    groups = {"params": opened.params[seed]}
    if isinstance(source, TableTasks | RegressionTasks):
        description |= regression_columns(source)
    else:
        steps, tensors = example_steps(candidate)
        description, groups = description | steps, groups | tensors
    if candidate.get("tasml"):
        description["tasml"], groups["bank"] = with_bank(source, candidate["tasml"], seed)
    write_model(path, description, groups)


def export_all(job_file: Path) -> None:
    job = json.loads(job_file.read_text(encoding="utf-8"), object_hook=from_json)
    for folder in job["plugin_folders"]:
        add_plugin_folder(folder)
    for model in job["models"]:
        export(**model)
