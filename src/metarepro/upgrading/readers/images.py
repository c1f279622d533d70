"""Revision 2 counts copies once, knows more names for splits, and asks about folders that seem to hold one class.

Revision 3 reads more formats, stops where a class would vanish, and scales deep pixels by their own range.
"""

from pathlib import Path

from metarepro.data.kinds.images import Entry
from metarepro.data.readers.class_folders import name_classes
from metarepro.data.readers.image_files import images_and_others, is_deep, opened_image
from metarepro.data.readers.image_folders import deep_levels, require_no_lost_class
from metarepro.data.stores.copies import has_copies
from metarepro.data.stores.labelled import LabelledSet
from metarepro.data.stores.levels import SIXTEEN_BITS
from metarepro.errors import InputError
from metarepro.store.records import Record

NEW_SUFFIXES = {".avif", ".jp2", ".jpe", ".pbm", ".pfm", ".pnm", ".tga"}
MAY_BE_DEEP = {".pgm", ".png", ".ppm", ".tif", ".tiff"}


def reads_as_before(source: Path) -> bool:
    files, others = images_and_others(source)
    require_no_lost_class(files, others)
    if any(file.name.suffix.lower() in NEW_SUFFIXES for file in files):
        return False
    deep = []
    for file in (file for file in files if file.name.suffix.lower() in MAY_BE_DEEP):
        with opened_image(file) as image:
            deep += [file] * is_deep(image)
    return not deep or deep_levels(deep) == SIXTEEN_BITS


def is_spared(record: Record, entry: Entry | None) -> bool:
    store = LabelledSet(record.folder)
    # Revision 1 named a class by its path, so the names show what it overlooked.
    folders = [tuple(one.name.split("/")) for one in store.classes]
    try:
        _, overlooked_split = name_classes(folders, record.folder, None, None)
        if entry and entry.path and not reads_as_before(entry.path):
            return False
    except InputError:
        return False
    return not overlooked_split and len(store.class_ids("val")) > 0 and not has_copies(store)
