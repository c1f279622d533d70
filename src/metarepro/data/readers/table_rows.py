"""Reading the files of a table: its complete rows, by task and then in order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from metarepro.data.readers.columns import Gathered
from metarepro.data.readers.dates import Times
from metarepro.data.readers.sheets import Cells, Sheet
from metarepro.data.readers.spelling import Spelling, first, is_empty, without_empty_rows
from metarepro.errors import InputError

MOST_ROWS = 100_000_000
FILE_ORDER = ["rows"]


@dataclass
class Layout:
    """The keys of a `kind: table` entry that say how to read it."""

    task: str
    inputs: list[str]
    outputs: list[str]
    categorical: list[str]
    order: list[str]
    decimal: str | None = None
    date_format: str | None = None
    missing: list[str] | None = None
    similar_names: str | None = None

    @property
    def time_columns(self) -> list[str]:
        return [] if self.order == FILE_ORDER else self.order

    @property
    def required(self) -> list[str]:
        """A row with a gap in one of these is dropped."""
        return [self.task, *self.outputs, *self.time_columns]

    @property
    def names(self) -> list[str]:
        return [self.task, *self.inputs, *self.outputs, *self.time_columns]


def refuse_doubtful_tasks(cells: Cells, spelling: Spelling) -> None:
    if (index := first(pc.and_(spelling.text(cells).is_null(), ~is_empty(cells)))) is not None:
        raise InputError(
            f"{cells.at(index)} may name a task, or may mark a gap. Set `missing` to the words that mark gaps, "
            "or to [] if only empty cells do. If this word does both, rename the task."
        )


class Rows:
    """`kept` are the numbers of the complete rows, which may lack only inputs. Each has its `tasks` and `times`."""

    def __init__(
        self, sheets: Iterable[Sheet], layout: Layout, source: str, scratch: Path, measured: Collection[float] = ()
    ) -> None:
        self.layout, self.source, timed = layout, source, len(layout.time_columns)
        kinds = [["name"], *(["name"] if name in layout.categorical else ["number", "name"] for name in layout.inputs)]
        kinds += [["number"]] * len(layout.outputs)
        task, *self.columns = (Gathered(layout.names[at], kind, scratch / str(at)) for at, kind in enumerate(kinds))
        self.order = [
            Times(name, scratch / f"time{at}", layout.date_format, timed == 1)
            for at, name in enumerate(layout.time_columns)
        ]
        gathered = [task, *self.columns, *self.order]
        self.count, self.notes = 0, list[str]()
        for sheet in sheets:
            spelling = self.gather(sheet, gathered)
        for column in gathered:
            column.refuse_stand_ins(spelling, measured)
        self.found_formats = {column.name: written for column in self.order if (written := column.settle())}
        self.notes += [f"Dates in '{name}' are read as {written}." for name, written in self.found_formats.items()]
        pa.default_memory_pool().release_unused()
        self.kept = self.complete(gathered)
        self.task_names, places = task.vocabulary.in_order(layout.similar_names, f"In {source}, '{task.name}'")
        self.tasks = places[task.values()[self.kept].astype(np.int32)]
        self.times = self.ranks() if timed else None
        self.select(np.lexsort([self.tasks] if self.times is None else [self.times, self.tasks]))

    def gather(self, sheet: Sheet, gathered: list[Gathered]) -> Spelling:
        layout = self.layout
        given = set(map(sheet.position, [layout.task, *layout.inputs]))
        for name in (name for name in layout.outputs if sheet.position(name) in given):
            raise InputError(
                f"In {sheet.path}, the output '{name}' is also the `task` or one of the `inputs`. Keep one."
            )
        spelling = Spelling(sheet, layout.decimal, layout.missing)
        for batch in map(without_empty_rows, sheet.batches(layout.names)):
            self.count += len(batch[0].rows)
            if self.count > MOST_ROWS:
                raise InputError(f"{self.source} has over {MOST_ROWS:,} rows, which is the limit. Use a sample of it.")
            if layout.missing is None:
                refuse_doubtful_tasks(batch[0], spelling)
            for column, cells in zip(gathered, batch, strict=True):
                column.add(cells, spelling)
            for column in self.columns:
                column.check_categories(sheet.path)
        spelling.check_decimal_mark()
        self.notes = self.notes or sheet.notes()
        return spelling

    def complete(self, gathered: list[Gathered]) -> np.ndarray:
        incomplete, self.gaps = np.zeros(self.count, bool), {}
        inputs = self.columns[: len(self.layout.inputs)]
        for column in gathered:
            missing = np.isnan(column.values())
            if missing.all() if column in inputs else missing.any():
                self.gaps[column.name] = int(missing.sum())
                incomplete |= missing
        if incomplete.all():
            raise InputError(
                f"{self.source} has no complete row among its {self.count:,}. "
                + (f"Leave out the columns with most gaps: {self.listed_gaps()}." if self.count else "Check `path`.")
            )
        return np.flatnonzero(~incomplete).astype(np.int32)

    def listed_gaps(self) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in sorted(self.gaps.items(), key=lambda gap: -gap[1]))

    def ranks(self) -> np.ndarray:
        """Each row's place among the distinct times, where the first column of `order` counts most."""
        ranks = np.zeros(len(self.kept), np.int64)
        for column in self.order:
            values = column.values()[self.kept]
            distinct = np.unique(values)
            ranks *= len(distinct)
            ranks += np.searchsorted(distinct, values)
            ranks = np.searchsorted(np.unique(ranks), ranks)
        return ranks.astype(np.int32)

    def time_by_place(self) -> None:
        """A file may list one task after another, so a row's time is how far through its own task it comes."""
        sizes = np.bincount(self.tasks)
        places = np.arange(len(self.tasks))
        places -= (np.cumsum(sizes) - sizes)[self.tasks]
        places *= sizes.max()
        places //= sizes[self.tasks]
        self.times = places.astype(np.int32)

    def select(self, which: np.ndarray) -> None:
        self.kept, self.tasks = self.kept[which], self.tasks[which]
        self.times = None if self.times is None else self.times[which]

    def read(self, column: Gathered) -> tuple[np.ndarray, list[str] | None]:
        """The values of the kept rows, and the categories that they number, if any."""
        values = column.values()[self.kept]
        if column.kind != "name":
            return values, None
        names, places = column.vocabulary.in_order(self.layout.similar_names, f"In {self.source}, '{column.name}'")
        return np.append(places, np.nan)[np.nan_to_num(values, nan=-1).astype(np.int32)], names
