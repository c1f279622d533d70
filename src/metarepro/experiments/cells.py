"""An experiment is a list of cells. A cell names the runs whose scores make its rows of the table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from metarepro.fields import Section
from metarepro.runs.tasml import number_of
from metarepro.store.runs import Run

# A paper's number: its mean and spread.
Published = tuple[float, float]
STALE = "Stale: made by other code than the present."


class Scores(NamedTuple):
    """The scores of a run. Among several baselines that a gain may be over, each has its `name`."""

    run: Run
    name: str = ""


class Budget(NamedTuple):
    """What a trained method was allowed, whether or not it stopped early."""

    tasks: int
    trials: int = 1


class Episodes(NamedTuple):
    """The classes that a cell's episodes are drawn from."""

    store: Run
    ways: int


@dataclass
class Cell:
    """`scores` gives the runs for a split: `test`, or `val` in the cells that can be swept."""

    labels: dict[str, Any]
    scores: Callable[[str], list[Scores]]
    steps: int
    unit: Literal["seeds", "tasks", "rounds"]
    budget: Budget | None = None
    episodes: Episodes | None = None
    # The store of the user's table that it predicts.
    table: Run | None = None
    # Paired improvements to report: column name to (the other method's name, its scores).
    gains: dict[str, tuple[str, list[Scores]]] = field(default_factory=dict)
    # Keep every scored step, not only the last.
    curve: bool = False
    shows_validation: bool = False
    paper: Published | None = None
    # Text, or a run that stands for the notes that it wrote.
    notes: list[Any] = field(default_factory=list)
    # Shown only beside a published number.
    departures: list[str] = field(default_factory=list)

    @cached_property
    def test(self) -> list[Scores]:
        return self.scores("test")

    @cached_property
    def validation(self) -> list[Scores]:
        return self.scores("val") if self.shows_validation else []

    @property
    def runs(self) -> list[Run]:
        return [one.run for one in self.test]

    def all_runs(self) -> list[Run]:
        others = [*self.validation, *(one for _, scores in self.gains.values() for one in scores)]
        read = [part for part in [*self.notes, *(self.episodes or ())] if isinstance(part, Run)]
        return [*self.runs, *read, *(one.run for one in others)]

    def description(self) -> dict[str, Any]:
        """What `metarepro.reporting.summary` reads."""
        notes = [note for note in self.notes if isinstance(note, str)] + (self.departures if self.paper else [])
        is_stale = any(piece.is_stale for run in self.all_runs() for piece in run.pieces)
        return {key: getattr(self, key) for key in ("labels", "steps", "unit", "curve", "paper", "budget")} | {
            "episodes": self.episodes and {"store": str(self.episodes.store.folder), "ways": self.episodes.ways},
            "table": self.table and str(self.table.folder),
            "runs": located(self.test),
            "validation": located(self.validation),
            "gains": {column: [name, located(scores)] for column, (name, scores) in self.gains.items()},
            "notes": notes + [STALE] * is_stale,
            "noted_in": [str(note.folder) for note in self.notes if isinstance(note, Run)],
        }


def located(scores: list[Scores]) -> list[dict[str, Any]]:
    """Each folder and, if it holds more than the cell asks for, which of its rows count."""
    return [
        {"folder": str(piece.folder)}
        | ({"name": name} if name else {})
        | ({} if piece.gives == piece.holds else {"only": {run.item_column: list(map(number_of, piece.gives))}})
        for run, name in scores
        for piece in sorted(run.pieces, key=lambda piece: piece.gives)
    ]


def overridden(section: Any, changes: Section) -> Any:
    """`section`, with those of its settings that `changes` also sets."""
    fields = type(section).model_fields
    return section.model_copy(update={key: value for key, value in changes if key in fields and value is not None})


def departures(ours: Section, papers: Mapping[str, Any]) -> list[str]:
    """A footnote for a cell that stands beside a published number but has other settings."""
    changed = [key for key in papers if getattr(ours, key) != papers[key]]
    listed = ", ".join(f"{key} {getattr(ours, key)} (paper: {papers[key]})" for key in changed)
    return [f"Not the paper's settings: {listed}."] if changed else []
