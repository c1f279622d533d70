"""One method's error on each test task of a table, with the setting that was best on validation tasks."""

from functools import partial

from metarepro.data.tasks.table import TableTasks
from metarepro.runs.lava import ScoreTable
from metarepro.store.scores import write_scores
from metarepro.training.selection import Opened, best_on_validation, unit_means


def score_table(run: ScoreTable) -> None:
    candidates, notes = run.candidates, run.descriptions
    best = best_on_validation(candidates, run.validation_tasks)[0] if len(candidates) > 1 else 0
    model = Opened(candidates[best])
    assert isinstance(model.source, TableTasks)
    groups = model.source.held_out(run.tasks, run.split)
    write_scores(
        run.folder,
        (
            {"seed": seed, "task": task, "metric": model.source.metric, "value": error, "note": notes[best]}
            for seed in model.params
            for task, error in zip(*unit_means(model.source, groups, partial(model.scores, seed)), strict=True)
        ),
    )
