"""Image sets with one folder per class."""

import statistics
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from metarepro.data.readers.class_folders import Folder, name_classes
from metarepro.data.readers.image_files import ImageFile, decode
from metarepro.data.readers.names import composed
from metarepro.data.stores import labelled
from metarepro.errors import InputError
from metarepro.progress import Progress

Classes = Mapping[str, list[ImageFile]]


def innermost_folders(files: list[ImageFile]) -> dict[Folder, list[ImageFile]]:
    """By their paths, without the levels that all share."""
    source = files[0].source
    folders: dict[Folder, list[ImageFile]] = {}
    for file in files:
        folders.setdefault(tuple(map(composed, file.name.parent.parts)), []).append(file)
    if len(folders) == 1:
        raise InputError(f"All images in {source} are in one folder. `path` must hold a folder per class.")
    while () not in folders and len({parts[0] for parts in folders}) == 1:
        folders = {parts[1:]: members for parts, members in folders.items()}
    for parts in folders:
        for parent in (parts[:depth] for depth in range(len(parts))):
            if parent in folders:
                raise InputError(
                    f"{folders[parent][0].name} in {source} lies beside class folders, so its class is "
                    "unclear. Keep images only in the innermost folders."
                )
    if all(len(parts) > 1 and parts[-1].lower() == "images" for parts in folders):
        folders = {parts[:-1]: members for parts, members in folders.items()}
    return folders


def find_classes(
    files: list[ImageFile], similar_names: str | None = None, repeated_classes: str | None = None
) -> tuple[Classes, dict[str, str] | None]:
    """The files of each class, and the split if the top folders give one."""
    folders = innermost_folders(files)
    names, split = name_classes(folders, files[0].source, similar_names, repeated_classes)
    classes: dict[str, list[ImageFile]] = {}
    for folder, members in folders.items():
        classes.setdefault(names[folder], []).extend(members)
    return classes, split


def folder_notes(classes: Classes) -> list[str]:
    """An example of folders that were joined, and one of folders that were kept apart despite their name."""
    joined, apart, firsts = [], [], dict[str, str]()
    for name, files in classes.items():
        if len(folders := sorted({file.name.parent for file in files})) > 1:
            joined.append(f"Folders such as '{folders[0]}' and '{folders[1]}' count as one class.")
        if (first := firsts.setdefault(name.rpartition("/")[2], name)) != name:
            apart.append(f"Folders such as '{first}' and '{name}' count as different classes.")
    return joined[:1] + apart[:1]


def typical_size(classes: Classes) -> int:
    return statistics.median_low(min(decode(files[0]).size) for files in list(classes.values())[:100])


def write_images(out: Path, classes: Classes, splits: Mapping[str, str], size: int) -> list[ImageFile]:
    """Returns the file of each stored row."""
    order = labelled.in_store_order(labelled.Class(name, splits[name], len(classes[name])) for name in classes)
    files = [file for entry in order for file in classes[entry.name]]
    x = labelled.create(out, order, (size, size, 3), np.uint8)
    progress = Progress("decoding", len(x), "image")
    for row, file in enumerate(files):
        x[row] = np.asarray(decode(file, size))
        progress.advance(1)
    return files
