"""An experiment is a list of cells. A cell names the runs whose scores make its rows of the table."""

from dataclasses import dataclass, field
from typing import Any, Literal

from metarepro.config.fields import Section
from metarepro.store.runs import Run


@dataclass
class Cell:
    labels: dict[str, Any]
    runs: list[Run]
    steps: int
    unit: Literal["seeds", "tasks", "rounds"]
    # Paired improvements to report: column name to (the other method's name, its runs).
    gains: dict[str, tuple[str, list[Run]]] = field(default_factory=dict)
    # Keep every scored step, not only the last.
    curve: bool = False
    paper: tuple[float, float] | None = None
    # Text, or a run that stands for the notes that it wrote.
    notes: list[Any] = field(default_factory=list)

    def all_runs(self) -> list[Run]:
        noting = [note for note in self.notes if isinstance(note, Run)]
        return [*self.runs, *noting, *(run for _, runs in self.gains.values() for run in runs)]

    def description(self) -> dict[str, Any]:
        """What `metarepro.reporting.summary` reads."""
        return vars(self) | {
            "runs": folders(self.runs),
            "gains": {column: [name, folders(runs)] for column, (name, runs) in self.gains.items()},
            "notes": [note for note in self.notes if isinstance(note, str)],
            "noted_in": folders([note for note in self.notes if isinstance(note, Run)]),
        }


def folders(runs: list[Run]) -> list[str]:
    return [str(run.folder / run.product) for run in runs]


def overridden(section: Any, changes: Section) -> Any:
    """`section`, with those of its settings that `changes` also sets."""
    fields = type(section).model_fields
    return section.model_copy(update={key: value for key, value in changes if key in fields and value is not None})


def departures(ours: Section, papers: Section, keys: list[str]) -> list[str]:
    """A footnote for a cell that stands beside a published number but has other settings."""
    changed = [key for key in keys if getattr(ours, key) != getattr(papers, key)]
    listed = ", ".join(f"{key} {getattr(ours, key)} (paper: {getattr(papers, key)})" for key in changed)
    return [f"Not the paper's settings: {listed}."] if changed else []
