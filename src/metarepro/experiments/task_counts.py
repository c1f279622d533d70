"""How many tasks and rows a table has, which planning must know before the table is prepared."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from metarepro.data.kinds.table import files_of
from metarepro.data.readers.names import composed, similar
from metarepro.data.readers.sheets import open_sheet
from metarepro.data.readers.spelling import Spelling, is_empty
from metarepro.data.readers.table_rows import Layout
from metarepro.errors import InputError
from metarepro.store.files import read_json, write_if_changed
from metarepro.store.identity import MEMORY, DataFile, digest, unchanged
from metarepro.store.revisions import REVISIONS


def counted(source: Path, layout: Layout, least_rows: int, most: int) -> int:
    name_of = composed if layout.similar_names == "keep" else similar
    sizes: Counter[str] = Counter()
    found: set[str] = set()
    for sheet in (open_sheet(file, layout.names) for file in files_of(source)):
        spelling = Spelling(sheet, missing=layout.missing)
        for task, *others in sheet.batches(layout.required):
            encoded = spelling.text(task).dictionary_encode()
            names = list(map(name_of, encoded.dictionary.to_pylist()))
            codes = encoded.indices.fill_null(-1).to_numpy()
            # Only the rows of tasks that do not count yet are searched for gaps.
            rows = np.flatnonzero(np.array([*(name not in found for name in names), False])[codes])
            for cells in others:
                rows = rows[np.asarray(spelling.text(cells._replace(values=cells.values.take(rows))).is_valid())]
            for name, size in zip(names, np.bincount(codes[rows], minlength=len(names)).tolist(), strict=True):
                sizes[name] += size
            found.update(name for name in names if sizes[name] >= least_rows)
            if len(found) >= most:
                return most
    return len(found)


def counted_rows(source: Path, layout: Layout, most: int) -> int:
    batches = (batch for file in files_of(source) for batch in open_sheet(file, layout.names).batches([layout.task]))
    rows = 0
    for (tasks,) in batches:
        if (rows := rows + int((~is_empty(tasks)).sum())) >= most:
            return most
    return rows


def remembered(count: Callable[..., int], source: DataFile, layout: Layout, *limits: int) -> int | None:
    """None if the table cannot be read: preparing it says why.

    It is remembered by the data's checksum, so the table is read once, and results can be copied away from it.
    """
    question = [count.__name__, source.checksum, asdict(layout), limits, REVISIONS["table"]]
    memory = MEMORY / f"count-{digest(question)[:16]}.json"
    if (answer := read_json(memory).get("count")) is None:
        try:
            with unchanged([source]):
                answer = count(source.path, layout, *limits)
        except InputError:
            return None
        write_if_changed(memory, json.dumps({"count": answer}))
    return int(answer)


def task_count(source: DataFile, layout: Layout, least_rows: int, most: int) -> int | None:
    """Of those with `least_rows` complete rows, up to `most`."""
    return remembered(counted, source, layout, least_rows, most)


def row_count(source: DataFile, layout: Layout, most: int) -> int | None:
    return remembered(counted_rows, source, layout, most)
