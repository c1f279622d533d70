"""Revision 2 stops at copied rows, keeps a support's time out of its queries, and has `order: rows`.

It also counts each of a few tasks once where the test period is too short to be cut into stretches.
Revision 3 keeps the rows that have gaps in inputs.
"""

from metarepro.data.kinds.table import copies_in
from metarepro.data.readers.table_rows import FILE_ORDER
from metarepro.data.splits import TEST, VAL
from metarepro.data.stores.table import STRETCHES_OF_TIME, Table
from metarepro.data.stores.table_windows import Ties
from metarepro.store.notes import read_notes
from metarepro.store.records import Record


def is_spared(record: Record) -> bool:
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
    return not copies_in(table, times)
