"""Revision 2 stops at copied rows, keeps a support's time out of its queries, and has `order: rows`.

It also counts each of a few tasks once where the test period is too short to be cut into stretches.
Revision 3 keeps the rows that have gaps in inputs, orders dates such as 01.2021 by time, and stops at stand-ins for
gaps and at amounts such as EUR 12.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from metarepro.data.kinds.table import Entry, copies_in, read_rows
from metarepro.data.readers.table_rows import FILE_ORDER, Layout
from metarepro.data.splits import TEST, VAL
from metarepro.data.stores.table import STRETCHES_OF_TIME, Table
from metarepro.data.stores.table_windows import Ties
from metarepro.errors import InputError
from metarepro.store.notes import read_notes
from metarepro.store.records import Record
from metarepro.store.runs import RUNS


def reads_as_before(source: Path, layout: dict[str, Any], measured: list[float]) -> bool:
    # Under these formats, a date that had lost a zero was read as another.
    if re.fullmatch(r"%[dmyH](%[YymdHMS])+", layout.get("date_format", "")):
        return False
    try:
        with TemporaryDirectory(dir=RUNS, prefix=".") as scratch:
            return not read_rows(source, Layout(**layout), Path(scratch), measured).found_formats
    except InputError:
        return False


def is_spared(record: Record, entry: Entry | None) -> bool:
    table = Table(record.folder, 0)
    layout = record["settings"]["reader"]["table"]["layout"]
    # In revision 1, that named a column.
    if layout["order"] == FILE_ORDER:
        return False
    dropped = " ".join(note for note in read_notes(record.folder) if "for missing values:" in note)
    if any(f" {name} " in dropped for name in layout["inputs"]):
        return False
    segments, times = table.segments, table.times
    if times is not None:
        has_few_tasks = any((segments.parts == part).sum() < STRETCHES_OF_TIME for part in (VAL, TEST))
        if len(Ties(times, segments.starts).edges) or (has_few_tasks and segments.has_short_test_period(times)):
            return False
    if entry and entry.path and not reads_as_before(entry.path, layout, entry.measured):
        return False
    return not copies_in(table, times)
