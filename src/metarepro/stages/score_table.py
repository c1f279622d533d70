"""One method's error on each test task of a table, with the setting that was best on validation tasks."""

from functools import partial
from pathlib import Path

from metarepro.data.table_tasks import TableTasks
from metarepro.store.scores import write_scores
from metarepro.training.selection import Candidate, Opened, best_on_validation, unit_means


def run(out: Path, *, candidates: list[Candidate], notes: list[str], validation_tasks: int, tasks: int) -> None:
    """`notes` has a footnote for each candidate."""
    best = best_on_validation(candidates, validation_tasks)[0] if len(candidates) > 1 else 0
    model = Opened(candidates[best])
    assert isinstance(model.source, TableTasks)
    groups = model.source.held_out(tasks, "test")
    write_scores(
        out,
        (
            {"seed": seed, "task": task, "metric": model.source.metric, "value": error, "note": notes[best]}
            for seed in model.params
            for task, error in zip(*unit_means(model.source, groups, partial(model.scores, seed)), strict=True)
        ),
    )
