"""LAVA's Figures 6 and 7. Errors come from ordinary training; only the short job that times steps must run alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from metarepro.experiments.cells import Cell, Scores, overridden
from metarepro.experiments.regression_runs import STACK, Trained, regression_setup
from metarepro.experiments.study import Study
from metarepro.fields import Count, Section, Some
from metarepro.registry import polynomial
from metarepro.runs.lava import TimeSteps


class Timing(Section):
    degrees: Some[Count]
    shots: Some[Count]
    inner_steps: Some[Count]
    steps: Annotated[Count, Field(ge=2)]
    seeds: Count


@dataclass(kw_only=True)
class Contender(Trained):
    degree: int
    inner_steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.learner = self.learner.with_options(inner_steps=self.inner_steps)
        self.setup = regression_setup(self.lava, polynomial(self.degree), self.learner, self.shots)
        self.setup["model"] = self.study.names.regression_model(self.lava.network, self.setup["model"])
        self.labels = {"method": self.method, "inner_steps": self.inner_steps}
        self.place["method"] = f"degree{self.degree}-{self.method}-{self.inner_steps}step"


def timed(contenders: list[Contender]) -> TimeSteps:
    first, study = contenders[0], contenders[0].study
    on_cpu = TimeSteps(
        contenders=[(contender.labels, contender.setup) for contender in contenders],
        rate=first.lava.rate,
        batch=first.lava.batch,
        steps=first.steps,
        seeds=list(first.seeds[:STACK]),
        timed_on="cpu",
        degree=first.degree,
        # Training leaves the compiled steps in the cache, and can compile them side by side.
        after=tuple(contender.training() for contender in contenders),
    )
    on_gpu = replace(on_cpu, timed_on="cuda")
    if study.config.device != "auto":
        return on_gpu if study.config.device == "cuda" else on_cpu
    # Results that were taken home from a GPU keep its times, which their note says.
    is_taken_home = study.store.fitting(on_gpu) and not study.store.fitting(on_cpu)
    return on_gpu if is_taken_home or study.has_gpu() else on_cpu


def time_cell(place: dict[str, Any], run: TimeSteps) -> Cell:
    note = f"Timed on a {'GPU' if run.uses_gpu() else 'CPU'}."
    return Cell(place, lambda split: [Scores(run)], run.steps, "rounds", notes=[note])


def time_and_error(study: Study, grid: Timing) -> Iterator[Cell]:
    lava = overridden(study.config.lava, grid).model_copy(update={"step_factors": {}})
    datasets = [name for name in study.lava_datasets if study.data[name].built_in == "polynomial"]
    for dataset, degree, shots in product(datasets, grid.degrees, grid.shots):
        contenders = [
            Contender(study, lava, dataset, method, shots, degree=degree, inner_steps=steps)
            for method, steps in [("lava", 1), *product(["cavia"], grid.inner_steps)]
        ]
        place = {"dataset": dataset, "shots": shots, "degree": degree}
        for contender in contenders:
            yield Cell(place | contender.labels, contender.scored, grid.steps, "seeds", contender.budget())
        yield time_cell(place, timed(contenders))
