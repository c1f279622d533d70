"""LAVA's Figures 6 and 7. Errors come from ordinary training; only the short job that times steps must run alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from metarepro.config.schema import Timing
from metarepro.experiments.cells import Cell, overridden
from metarepro.experiments.regression_runs import Trained, regression_setup
from metarepro.experiments.study import Study
from metarepro.registry import polynomial
from metarepro.store.runs import Run


@dataclass(kw_only=True)
class Contender(Trained):
    degree: int
    inner_steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.learner = self.learner.with_options(inner_steps=self.inner_steps)
        self.setup = regression_setup(self.lava, polynomial(self.degree), self.learner, self.shots)
        self.labels = {"method": self.method, "inner_steps": self.inner_steps}


def timed(contenders: list[Contender]) -> Run:
    first = contenders[0]
    settings = {
        "contenders": [(contender.labels, contender.setup) for contender in contenders],
        "rate": first.lava.rate,
        "batch": first.lava.batch,
        "steps": first.steps,
        "seeds": first.stack_with(0),
    }
    # Training leaves the compiled steps in the cache, and can compile them side by side.
    trained = tuple(contender.training(0) for contender in contenders)
    return Run("timing", settings, first.study.on_device, f"degree{first.degree}-{first.shots}shot", trained)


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
            yield Cell(
                place | contender.labels, contender.measured("score", tasks=lava.test_tasks), grid.steps, "seeds"
            )
        yield Cell(place, [timed(contenders)], grid.steps, "rounds")


def lava_time_degree(study: Study) -> Iterator[Cell]:
    return time_and_error(study, study.config.lava_time_degree)


def lava_time_support(study: Study) -> Iterator[Cell]:
    return time_and_error(study, study.config.lava_time_support)
