"""The models that a config saves, and the runs that each is chosen from."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from metarepro.experiments import lava, tasml
from metarepro.experiments.cells import overridden
from metarepro.experiments.datasets import file_name
from metarepro.experiments.lava_images import trained_on_images
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import IGNORES_SUPPORT, pooled_networks
from metarepro.experiments.tasml_runs import Chain, RegressionChain
from metarepro.store import code
from metarepro.store.files import write_if_changed
from metarepro.store.runs import Run, as_json, located, parts, write_job

# The other methods of `tasml_accuracy` are controls. A saved `tasml` is `tasml_nearest` already.
SAVED_METHODS = ["raw", "ls", "tasml", "tasml_tuned"]


class Model(NamedTuple):
    """A candidate has a `setup`, and `trained`: pairs of a seed and its run.

    A classifier's also has the stores of its `images`, its `features`, or both and the `backbone` between them.
    """

    dataset: str
    method: str
    shots: int
    candidates: list[dict[str, Any]]
    validation_tasks: int


def regression_model(trained: Trained) -> Model:
    method, options = trained.method, trained.alternatives()
    if trained.data.is_table and method == IGNORES_SUPPORT:
        method, options = "pooled_mlp", pooled_networks(trained)
    candidates = [option.candidate() for option in options]
    return Model(trained.dataset, method, trained.shots, candidates, trained.lava.validation_tasks)


def lava_models(study: Study) -> Iterator[Model]:
    return map(regression_model, [*lava.on_sine(study, study.config.lava_sine), *lava.on_regression(study)])


def chain_candidate(chain: Chain, method: str) -> dict[str, Any]:
    """For the chain's own seed."""
    if method == "tasml_tuned":
        options = [replace(chain, tasml=overridden(chain.tasml, changes)) for changes in chain.tasml.candidates]
        choice = chain.tuned(conditional=True).settings["choice"]
        return {"choice": choice, "options": [chain_candidate(option, "tasml") for option in options]}
    settings = chain.raw() if method == "raw" else chain.conditional()
    candidate = {"setup": settings["setup"], "trained": [(chain.seed, settings["start"])]}
    if method == "tasml":
        candidate["tasml"] = {key: settings["conditioning"][key] for key in ("top_m", "beta", "batch", "optimiser")}
        candidate["tasml"] |= {"steps": chain.steps, "bank": chain.tasml.bank, "signature": chain.signature()}
    if not isinstance(chain, RegressionChain):
        features = candidate["features"] = chain.study.data[chain.dataset].embeddings(chain.seed)
        if "images" in (made := features.settings):
            backbone = {"hub": made["model"]} if "model" in made else {"width": made["width"]}
            candidate |= {"images": made["images"], "backbone": backbone}
    return candidate


def chain_model(chain: Chain, method: str) -> Model:
    candidates = [chain_candidate(replace(chain, seed=seed), method) for seed in range(chain.tasml.seeds)]
    name = {"ls": chain.learner, "tasml": f"tasml_{chain.learner}"}[method] if chain.learner else method
    return Model(chain.dataset, name, chain.shots, candidates, chain.tasml.validation_tasks)


def tasml_models(study: Study) -> Iterator[Model]:
    wrapped = list(tasml.with_learners(study))
    for chain in tasml.chains(study, study.config.tasml_accuracy):
        yield from (chain_model(chain, method) for method in chain.tasml.methods if method in SAVED_METHODS)
        wrapped.append((chain, chain.tasml.learners))
    for chain, learners in wrapped:
        for learner, method in product(learners, ["ls", "tasml"]):
            yield chain_model(replace(chain, learner=learner), method)


def image_models(study: Study) -> Iterator[Model]:
    for trained in trained_on_images(study):
        seeds = [(seed, trained.training(seed)) for seed in range(trained.grid.seeds)]
        candidate = {"setup": trained.setup, "trained": seeds, "images": trained.data.images}
        # Not plain `maml`, which is MAML on the same images' embeddings.
        name = f"conv4_{trained.method}"
        yield Model(trained.dataset, name, trained.shots, [candidate], trained.grid.validation_tasks)


# Where two give a model the same name, the first is saved.
SOURCES: list[Callable[[Study], Iterator[Model]]] = [lava_models, tasml_models, image_models]


class Models:
    def __init__(self, study: Study) -> None:
        self.folder = Path("results", study.config.name)
        self.manifest = self.folder / ".manifests" / "models.json"
        self.files: dict[Path, Model] = {}
        for model in (model for source in SOURCES for model in source(study)):
            self.files.setdefault(self.path(model.dataset, model.method, model.shots), model)

    def path(self, dataset: str, method: str, shots: int) -> Path:
        return self.folder / "models" / f"{file_name(dataset)}-{method}-{shots}shot.safetensors"

    def runs(self) -> list[Run]:
        return list({part.name: part for part in parts(list(self.files.values())) if isinstance(part, Run)}.values())

    def description(self) -> Any:
        """What `metarepro.saved.export` reads."""
        models = [
            {
                "path": path,
                "labels": {"dataset": model.dataset, "method": model.method, "shots": model.shots},
                "candidates": model.candidates,
                "validation_tasks": model.validation_tasks,
            }
            for path, model in self.files.items()
        ]
        return as_json(models, located)

    def job_file(self) -> Path:
        return write_job(
            "models", {"models": self.description(), "plugin_folders": as_json(code.plugin_folders, located)}
        )

    def write_manifest(self) -> None:
        """It changes exactly when the models' runs or the code that saves them do."""
        manifest = {"code": code.fingerprint(["metarepro.saved.export"]), "models": self.description()}
        write_if_changed(self.manifest, json.dumps(manifest))
