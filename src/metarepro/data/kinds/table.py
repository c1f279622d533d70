"""Read a user's table, split it, and find its scaling from the training rows alone."""

import json
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.archives import files_matching
from metarepro.data.readers.sheets import open_sheet
from metarepro.data.readers.split_files import read_split, splits_by_name
from metarepro.data.readers.table_rows import FILE_ORDER, Layout, Rows
from metarepro.data.splits import PERIODS, TRAIN, folded_parts, random_parts
from metarepro.data.stores.labelled import SPLITS, open_array
from metarepro.data.stores.table import PLACES_FILE, SEGMENTS_FILE, TABLE_FILE, TIMES_FILE, VALUES_FILE, Segments, Table
from metarepro.data.stores.table_columns import Column, fitted
from metarepro.data.stores.table_copies import Copies, copies_among, first_occurrences
from metarepro.data.stores.table_sequences import require_no_sequence
from metarepro.data.stores.table_windows import Ties
from metarepro.errors import InputError, some
from metarepro.fields import Count, Many, Some, Text
from metarepro.progress import log
from metarepro.store.notes import write_notes

MOST_BYTES = 20 * 10**9
MOST_COLUMNS = 2000
RANDOM_ORDER = ["random"]
RANDOM_ROWS_NOTE = "Support: random rows of a task that training never saw. Its other rows are the queries."
FIRST_ROWS_NOTE = "Support: the first rows of a task that training never saw. Its later rows are the queries."
UNUSED_NAMES_NOTE = (
    "The files' names do not decide the split. If they hold different tasks, set `split` to their folder."
)
WINDOW_NOTE = (
    "Support: a window of consecutive rows of a task. The rows that come next are the queries, in the latest period, "
    "which training never saw."
)
WINDOW_UNITS_NOTE = (
    "Windows count once for each task or, with under 20 tasks and a long test period, once for each twentieth of it."
)


class Entry(Kind):
    store = "table"
    path_may_be_pattern = True

    task: Text | None = None
    inputs: Some[Text] | None = None
    outputs: Some[Text] | None = None
    categorical: Many[Text] = []
    order: Many[Text] = []
    holdout: Literal["time", "tasks"] | None = None
    folds: Annotated[Count, Field(le=100)] | None = None
    copies: Literal["drop", "keep"] | None = None
    small_tasks: Literal["stop", "drop"] = "stop"
    decimal: Literal[".", ","] | None = None
    date_format: Text | None = None
    missing: Many[Text] | None = None
    measured: Many[float] = []
    similar_names: Literal["merge", "keep"] | None = None

    @property
    def is_ordered(self) -> bool:
        return self.order not in ([], RANDOM_ORDER)

    @property
    def holds_out_time(self) -> bool:
        return self.is_ordered and not (self.holdout == "tasks" or self.folds or self.split)

    @property
    def layout(self) -> dict[str, Any]:
        """`order: random` only answers a question, so it shares its runs with an unset `order`."""
        keys = self.model_dump(exclude={*Kind.model_fields, "holdout", "folds", "copies", "small_tasks", "measured"})
        return keys | {"order": self.order if self.is_ordered else []}

    def least_rows(self, needs: Needs) -> int | None:
        return needs.shots + 1 if self.small_tasks == "drop" else None

    def problem(self) -> str | None:
        if not (self.task and self.inputs and self.outputs):
            return "`kind: table` needs the names of its columns: `task`, `inputs` and `outputs`."
        if len(self.inputs) + len(self.outputs) > MOST_COLUMNS:
            return f"a table can have {MOST_COLUMNS:,} `inputs` and `outputs` in all. List fewer."
        for name in set(self.outputs) & {self.task, *self.inputs}:
            return f"'{name}' is an output, so it cannot be the `task` or one of the `inputs` too."
        for name in set(self.categorical) - set(self.inputs):
            return f"'{name}' is under `categorical`, so list it under `inputs` too."
        if self.split and self.folds:
            return "`split` and `folds` each decide the split. Keep one."
        if self.holdout == "time" and not self.is_ordered:
            return "`holdout: time` needs `order`: the column that holds the time, or `rows` for the file's order."
        if self.holdout == "time" and not self.holds_out_time:
            return f"`{'split' if self.split else 'folds'}` holds out tasks. Remove it, or remove `holdout: time`."
        return None

    def settings(self, needs: Needs) -> dict[str, Any]:
        """Without `folds`, which planning adds. `holdout` is set only where it is not the default."""
        holdout = "tasks" if self.is_ordered and not self.holds_out_time else None
        return {"layout": self.layout, "holdout": holdout, "copies": self.copies, "least_rows": self.least_rows(needs)}

    def checks(self, needs: Needs) -> dict[str, Any]:
        return {
            "shots": needs.shots,
            "dataset": needs.dataset,
            "is_order_unset": not self.order,
            "measured": self.measured,
        }

    def notes(self) -> list[str]:
        outputs = self.outputs or []
        units = f"the squared units of {', '.join(outputs)}" + (", averaged over these" if len(outputs) > 1 else "")
        of_new_tasks = FIRST_ROWS_NOTE if self.is_ordered else RANDOM_ROWS_NOTE
        return [
            f"Errors are in {units}.",
            *([WINDOW_NOTE, WINDOW_UNITS_NOTE] if self.holds_out_time else [of_new_tasks]),
        ]


def files_of(source: Path) -> list[Path]:
    files = files_matching(source)
    if (size := sum(file.stat().st_size for file in files)) > MOST_BYTES:
        raise InputError(
            f"{source} is {size / 1e9:.0f} GB, and the limit is {MOST_BYTES / 1e9:.0f}. Use a sample of it."
        )
    return files


def read_rows(source: Path, layout: Layout, scratch: Path, measured: Collection[float]) -> Rows:
    return Rows((open_sheet(file, layout.names) for file in files_of(source)), layout, str(source), scratch, measured)


def drop_copies(rows: Rows) -> list[str]:
    columns = chain((rows.read(column)[0] for column in rows.columns), [] if rows.times is None else [rows.times])
    before = len(rows.kept)
    rows.select(first_occurrences(rows.tasks, columns))
    return [f"Dropped {before - len(rows.kept):,} copies of rows."] if len(rows.kept) < before else []


def copies_in(table: Table, times: np.ndarray | None) -> Copies | None:
    """Rows at different `times` are no copies."""
    tasks = np.repeat(table.segments.tasks, table.segments.sizes)
    return copies_among(tasks, lambda: chain(table.columns(), [] if times is None else [times]))


def require_no_copies(table: Table, times: np.ndarray | None) -> None:
    if copies := copies_in(table, times):
        task = table.segments.tasks[np.searchsorted(table.segments.starts, copies.example, side="right") - 1]
        raise InputError(
            f"In {table.source}, {copies.rows:,} of {table.values.shape[1]:,} rows repeat another row of their task in "
            f"every listed column, far more than chance explains. One is in '{table.task_names[task]}', where "
            f"'{table.outputs[-1].name}' is {table.values[-1, copies.example]:.15g}. Set `copies: drop` to count each "
            "row once, or `copies: keep` if they are separate measurements."
        )


def filled_gaps(table: Table) -> list[str]:
    counts = (int(np.isnan(values).sum()) for values in table.columns())
    gaps = ", ".join(f"{column.name} {count:,}" for column, count in zip(table.inputs, counts, strict=False) if count)
    return [f"Gaps in inputs are filled from training rows, and flagged: {gaps}."] if gaps else []


def drop_small_tasks(rows: Rows, least: int, from_first_rows: bool) -> list[str]:
    sizes = np.bincount(rows.tasks, minlength=len(rows.task_names))
    if from_first_rows and rows.times is not None:
        # A support must end before the task's last time, so the rows of that time count as one.
        ends = np.cumsum(sizes)[sizes > 0]
        starts = ends - sizes[sizes > 0]
        sizes[sizes > 0] = Ties(rows.times, starts).first_at(ends - 1) - starts + 1
    needed = f"{least - 1} complete rows and a later one" if from_first_rows else f"{least} complete rows"
    if sizes.max() < least:
        raise InputError(f"No task in {rows.source} has {needed}. Lower `shots`, or check `task` and `order`.")
    rows.select(sizes[rows.tasks] >= least)
    small = [rows.task_names[task] for task in np.flatnonzero(sizes < least)]
    return [f"Left out {len(small):,} tasks that lack {needed}: {some(small)}."] if small else []


def segmented(rows: Rows, split: Path | None, seed: int, folds: int | None, in_periods: bool) -> Segments:
    periods = np.zeros(len(rows.tasks), np.int8)
    if in_periods and rows.times is not None:
        # Rows of one time share a period, so every training row is earlier than every held-out one.
        for boundary in np.quantile(rows.times, PERIODS, method="higher"):
            periods += rows.times >= boundary
    starts = np.flatnonzero(np.r_[True, (np.diff(rows.tasks) != 0) | (np.diff(periods) != 0)])
    tasks = rows.tasks[starts]
    if in_periods:
        parts = periods[starts]
    elif split:
        splits = read_split(split, rows.task_names, ["task", "class", rows.layout.task])
        parts = np.array([SPLITS.index(splits[rows.task_names[task]]) for task in tasks])
    else:
        parts = folded_parts(len(tasks), seed, folds) if folds else random_parts(len(tasks), seed)
    return Segments(starts, np.diff(starts, append=len(rows.tasks)), tasks, np.atleast_2d(parts))


def write_values(out: Path, rows: Rows, segments: Segments) -> list[list[Column]]:
    """Each fold's columns."""
    folds: list[list[Column]] = [[] for _ in segments.parts]
    with open_array(out / VALUES_FILE, (len(rows.columns), len(rows.kept)), np.float64) as file:
        for position, gathered in enumerate(rows.columns):
            values, categories = rows.read(gathered)
            values.tofile(file)
            for columns, parts in zip(folds, segments.parts, strict=True):
                column = fitted(gathered.name, values[np.repeat(parts == TRAIN, segments.sizes)], categories)
                # An output that is constant only in training still has errors to measure.
                is_measured = position >= len(rows.layout.inputs) and values.min() < values.max()
                columns.append(column._replace(spread=column.spread or 1.0) if is_measured else column)
    if (features := sum(column.width for column in folds[0])) > MOST_COLUMNS:
        raise InputError(
            f"{rows.source} has {features:,} columns, counting each category as one, and the limit is "
            f"{MOST_COLUMNS:,}. List fewer under `inputs`."
        )
    return folds


def prepare(
    out: Path,
    *,
    sources: list[Path],
    layout: dict[str, Any],
    split: Path | None,
    split_seed: int,
    folds: int | None,
    holdout: str | None,
    copies: str | None,
    least_rows: int | None,
    shots: int,
    dataset: str,
    is_order_unset: bool,
    measured: list[float],
) -> None:
    """With `least_rows`, smaller tasks are left out. Any task that is then too small for `shots` stops the run."""
    (source,), wanted = sources, Layout(**layout)
    in_periods = bool(wanted.order) and holdout != "tasks"
    with TemporaryDirectory(dir=out) as scratch:
        rows = read_rows(source, wanted, Path(scratch), measured)
        dropped = f"{rows.count - len(rows.kept):,} of {rows.count:,} rows"
        notes = [f"Dropped {dropped} for missing values: {rows.listed_gaps()}."] if rows.gaps else []
        notes += rows.notes + ([UNUSED_NAMES_NOTE] if not split and any(splits_by_name(files_of(source))) else [])
        notes += drop_copies(rows) if copies == "drop" else []
        notes += drop_small_tasks(rows, least_rows, holdout == "tasks") if least_rows else []
        if wanted.order == FILE_ORDER:
            rows.time_by_place()
        segments = segmented(rows, split, split_seed, folds, in_periods)
        segments.require_episodes(shots, rows.task_names, str(source), rows.times, in_periods)
        described = {"source": str(source), "tasks": rows.task_names, "ordered": bool(wanted.order)}
        described |= {"inputs": len(wanted.inputs), "folds": write_values(out, rows, segments)}
    (out / TABLE_FILE).write_text(json.dumps(described))
    np.savez(out / SEGMENTS_FILE, **segments._asdict())
    np.save(out / PLACES_FILE, rows.kept)
    if rows.times is not None:
        np.save(out / TIMES_FILE, rows.times)
    categorical = [column.name for column in rows.columns if column.kind == "name"]
    del rows  # The checks below need its memory.
    table = Table(out, 0)
    if not copies:
        require_no_copies(table, table.times if wanted.time_columns else None)
    if is_order_unset:
        require_no_sequence(table)
    write_notes(out, notes := notes + filled_gaps(table))
    shares = (f"{segments.sizes[segments.parts[0] == part].sum():,} {split}" for part, split in enumerate(SPLITS))
    in_fold = f" in the first of {folds} folds" if folds else ""
    lines = [f"{len(np.unique(segments.tasks)):,} tasks; rows{in_fold}: {', '.join(shares)}", *notes]
    if categorical:
        lines.append(f"Read as categories: {some(categorical, len(categorical))}.")
    for line in lines:
        log.info("%s", line)
        print(f"{dataset}: {line}")
