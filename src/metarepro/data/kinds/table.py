"""Read a user's table, split it, and find its scaling from the training rows alone."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.sheets import open_sheet
from metarepro.data.readers.split_files import read_split
from metarepro.data.readers.table_rows import Layout, Rows
from metarepro.data.splits import PERIODS, TRAIN, folded_parts, random_parts
from metarepro.data.stores.labelled import SPLITS, open_array
from metarepro.data.stores.table import SEGMENTS_FILE, TABLE_FILE, TIMES_FILE, VALUES_FILE, Segments
from metarepro.data.stores.table_columns import Column, fitted
from metarepro.errors import InputError, some
from metarepro.fields import Count, Many, Some, Text
from metarepro.progress import log
from metarepro.store.identity import matching_files
from metarepro.store.notes import write_notes

MOST_BYTES = 20 * 10**9
MOST_COLUMNS = 2000
WINDOWS_NOTE = (
    "Split in time. Each window's first rows are its support. Windows count once for each task or, "
    "with under 20 tasks, once for each twentieth of the test period."
)


class Entry(Kind):
    store = "table"
    path_may_be_pattern = True

    task: Text | None = None
    inputs: Some[Text] | None = None
    outputs: Some[Text] | None = None
    categorical: Many[Text] = []
    order: Many[Text] = []
    folds: Annotated[Count, Field(ge=2, le=100)] | None = None
    small_tasks: Literal["stop", "drop"] = "stop"
    decimal: Literal[".", ","] | None = None
    date_format: Text | None = None
    missing: Many[Text] | None = None
    similar_names: Literal["merge", "keep"] | None = None

    def problem(self) -> str | None:
        if not (self.task and self.inputs and self.outputs):
            return "`kind: table` needs the names of its columns: `task`, `inputs` and `outputs`."
        if len(self.inputs) + len(self.outputs) > MOST_COLUMNS:
            return f"a table can have {MOST_COLUMNS:,} `inputs` and `outputs` in all. List fewer."
        for name in set(self.outputs) & {self.task, *self.inputs}:
            return f"'{name}' is an output, so it cannot be the `task` or one of the `inputs` too."
        for name in set(self.categorical) - set(self.inputs):
            return f"'{name}' is under `categorical`, so list it under `inputs` too."
        if len(ways := [key for key in ("order", "split", "folds") if getattr(self, key)]) > 1:
            return f"`{ways[0]}` and `{ways[1]}` each decide the split. Keep one."
        return None

    def settings(self, needs: Needs) -> dict[str, Any]:
        layout = self.model_dump(exclude={*Kind.model_fields, "folds", "small_tasks"})
        least_rows = needs.shots + 1 if self.small_tasks == "drop" else None
        return {"layout": layout, "folds": self.folds, "least_rows": least_rows}

    def checks(self, needs: Needs) -> dict[str, Any]:
        return {"shots": needs.shots, "dataset": needs.dataset}

    def notes(self) -> list[str]:
        outputs = self.outputs or []
        units = f"the squared units of {', '.join(outputs)}" + (", averaged over these" if len(outputs) > 1 else "")
        return [f"Errors are in {units}.", *([WINDOWS_NOTE] if self.order else [])]


def files_of(source: Path) -> list[Path]:
    files = matching_files(source)
    if not files:
        raise InputError(f"No file matches {source}, and these results need it read again. Restore it.")
    if (size := sum(file.stat().st_size for file in files)) > MOST_BYTES:
        raise InputError(
            f"{source} is {size / 1e9:.0f} GB, and the limit is {MOST_BYTES / 1e9:.0f}. Use a sample of it."
        )
    return files


def drop_small_tasks(rows: Rows, least: int) -> list[str]:
    sizes = np.bincount(rows.tasks, minlength=len(rows.task_names))
    if sizes.max() < least:
        raise InputError(f"No task in {rows.source} has {least} complete rows. Lower `shots`, or check `task`.")
    rows.select(sizes[rows.tasks] >= least)
    small = [rows.task_names[task] for task in np.flatnonzero(sizes < least)]
    return [f"Left out {len(small):,} tasks with under {least} complete rows: {some(small)}."] if small else []


def segmented(rows: Rows, split: Path | None, seed: int, folds: int | None) -> Segments:
    periods = np.zeros(len(rows.tasks), np.int8)
    if rows.times is not None:
        # Rows of one time share a period, so every training row is earlier than every held-out one.
        for boundary in np.quantile(rows.times, PERIODS, method="higher"):
            periods += rows.times >= boundary
    starts = np.flatnonzero(np.r_[True, (np.diff(rows.tasks) != 0) | (np.diff(periods) != 0)])
    tasks = rows.tasks[starts]
    if rows.times is not None:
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
    least_rows: int | None,
    shots: int,
    dataset: str,
) -> None:
    """With `least_rows`, smaller tasks are left out. Any task that is then too small for `shots` stops the run."""
    (source,), wanted = sources, Layout(**layout)
    with TemporaryDirectory(dir=out) as scratch:
        rows = Rows((open_sheet(file, wanted.names) for file in files_of(source)), wanted, str(source), Path(scratch))
        dropped = f"{rows.count - len(rows.kept):,} of {rows.count:,} rows"
        notes = [f"Dropped {dropped} for missing values: {rows.listed_gaps()}."] if rows.gaps else []
        notes += drop_small_tasks(rows, least_rows) if least_rows else []
        segments = segmented(rows, split, split_seed, folds)
        segments.require_episodes(shots, rows.task_names, str(source), ordered=bool(wanted.order))
        described = {"source": str(source), "tasks": rows.task_names, "ordered": bool(wanted.order)}
        described |= {"inputs": len(wanted.inputs), "folds": write_values(out, rows, segments)}
    (out / TABLE_FILE).write_text(json.dumps(described))
    np.savez(out / SEGMENTS_FILE, **segments._asdict())
    if rows.times is not None:
        np.save(out / TIMES_FILE, rows.times)
    write_notes(out, notes)
    shares = (f"{segments.sizes[segments.parts[0] == part].sum():,} {split}" for part, split in enumerate(SPLITS))
    lines = [f"{len(np.unique(segments.tasks)):,} tasks; rows: {', '.join(shares)}", *notes]
    if categorical := [column.name for column in rows.columns if column.kind == "name"]:
        lines.append(f"Read as categories: {some(categorical, len(categorical))}.")
    for line in lines:
        log.info("%s", line)
        print(f"{dataset}: {line}")
