"""Revision 2 counts copies once, and asks about labels that differ only in spelling."""

from metarepro.data.kinds.embeddings import Entry
from metarepro.data.readers.names import similar
from metarepro.data.stores.copies import has_copies
from metarepro.data.stores.labelled import LabelledSet
from metarepro.store.records import Record


def is_spared(record: Record, entry: Entry | None) -> bool:
    store = LabelledSet(record.folder)
    return len({similar(one.name) for one in store.classes}) == len(store.classes) and not has_copies(store)
