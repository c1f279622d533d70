"""Revision 2 counts copies once, knows more names for splits, and asks about folders that seem to hold one class."""

from metarepro.data.readers.class_folders import name_classes
from metarepro.data.stores.copies import has_copies
from metarepro.data.stores.labelled import LabelledSet
from metarepro.errors import InputError
from metarepro.store.records import Record


def is_spared(record: Record) -> bool:
    store = LabelledSet(record.folder)
    # Revision 1 named a class by its path, so the names show what it overlooked.
    folders = [tuple(entry.name.split("/")) for entry in store.classes]
    try:
        _, overlooked_split = name_classes(folders, record.folder, None, None)
    except InputError:
        return False
    return not overlooked_split and len(store.class_ids("val")) > 0 and not has_copies(store)
