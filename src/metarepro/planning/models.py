"""The models that a config saves, and the runs that each is chosen from."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from metarepro.experiments.datasets import file_name
from metarepro.experiments.image_runs import trained_on_images
from metarepro.experiments.lava_cells import on_regression, on_sine
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import candidates
from metarepro.experiments.tasml_cells import METHODS, chains, methods_of, name_of, resolved, with_learners
from metarepro.experiments.tasml_runs import Chain, RegressionChain
from metarepro.experiments.tuning import IGNORES_SUPPORT
from metarepro.runs.lava import Candidate
from metarepro.runs.saving import FineTuning, Predictor, SaveModel, Tuned
from metarepro.runs.tasml import Adapt, Adaptation
from metarepro.store.records import read_record

# The other methods of `tasml_accuracy` are controls. A saved `tasml` is `tasml_nearest` already.
SAVED_METHODS = ["raw", "centroid", "logistic", "protonet", "ls", "tasml", "tasml_tuned"]


class Model(NamedTuple):
    dataset: str
    method: str
    shots: int
    predictors: list[Predictor | Tuned]
    validation_tasks: int


def lava_models(study: Study) -> Iterator[Model]:
    for trained in [*on_sine(study, study.config.section("lava_sine")), *on_regression(study)]:
        stands_for_baselines = trained.data.table and trained.method == IGNORES_SUPPORT
        for baseline in study.config.lava_tables.baselines if stands_for_baselines else [None]:
            options: list[Predictor | Tuned] = [
                Predictor(candidate=one) for one in candidates(trained, baseline).values()
            ]
            yield Model(
                trained.dataset, baseline or trained.method, trained.shots, options, trained.lava.validation_tasks
            )


def predictor(chain: Chain, adaptation: Adaptation) -> Predictor:
    """For the chain's own seed."""
    data, conditioning = chain.data, adaptation.conditioning
    return Predictor(
        candidate=Candidate(adaptation.setup, adaptation.start, [chain.seed]),
        images=data.prepared if data.store == "images" else None,
        features=None if isinstance(chain, RegressionChain) else data.embeddings(chain.seed),
        downloaded=data.hub_backbone,
        tuning=FineTuning(conditioning.objective, chain.tasml.bank, chain.signature()) if conditioning else None,
    )


def predictor_of(chain: Chain, method: str) -> Predictor | Tuned:
    scored = METHODS[method](chain, "test")
    if isinstance(scored, Adapt):
        return predictor(chain, scored.adaptation)
    options = [predictor(chain, candidate) for candidate in scored.candidates]
    return Tuned(scored.choice, options, chain.tasml.tuning_targets)


def chain_model(chain: Chain, method: str) -> Model:
    predictors = [predictor_of(replace(chain, seed=seed), method) for seed in range(chain.tasml.seeds)]
    return Model(chain.dataset, name_of(chain, method), chain.shots, predictors, chain.tasml.validation_tasks)


def tasml_models(study: Study) -> Iterator[Model]:
    for chain in chains(study, study.config.section("tasml_accuracy")):
        rows = (resolved(chain, name) for name in methods_of(chain))
        yield from (chain_model(own, method) for own, method in rows if method in SAVED_METHODS)
    for chain, learners in with_learners(study):
        for learner, method in product(learners, ["ls", "tasml"]):
            yield chain_model(replace(chain, learner=learner), method)


def image_models(study: Study) -> Iterator[Model]:
    for trained in trained_on_images(study):
        candidate = Candidate(trained.setup, trained.training(), trained.seeds)
        only = Predictor(candidate=candidate, images=trained.data.prepared)
        # Not plain `maml`, which is MAML on the same images' embeddings.
        name = f"{trained.grid.network}_{trained.method}"
        yield Model(trained.dataset, name, trained.shots, [only], trained.grid.validation_tasks)


def model_path(config_name: str, dataset: str, method: str, shots: int) -> Path:
    return Path("results", config_name, "models", f"{file_name(dataset)}-{method}-{shots}shot.safetensors")


def models_of(study: Study) -> dict[Path, SaveModel]:
    """Where two have the same name, the first is saved."""
    models: dict[Path, SaveModel] = {}
    for dataset, method, shots, predictors, tasks in [*lava_models(study), *tasml_models(study), *image_models(study)]:
        if (path := model_path(study.config.name, dataset, method, shots)) not in models:
            models[path] = SaveModel(
                labels={"dataset": dataset, "method": method, "shots": shots},
                predictors=predictors,
                validation_tasks=tasks,
                path=path,
                dataset=file_name(dataset),
                method=method,
            )
    return models


def is_another_model(model: SaveModel) -> bool:
    """Whether the workflow has saved a model of other settings under this one's name, to go with its tables."""
    record = read_record(model.record_path)
    return bool(record and record["job"] and record["settings_key"] != model.settings_key and model.path.exists())
