"""Image sets with one folder per class."""

import statistics
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from metarepro.data.readers.image_files import ImageFile, decode
from metarepro.data.readers.names import composed, folded
from metarepro.data.splits import SPLIT_NAMES
from metarepro.data.stores import labelled
from metarepro.errors import InputError, some
from metarepro.progress import Progress

Classes = Mapping[str, list[ImageFile]]


def find_classes(files: list[ImageFile]) -> tuple[Classes, dict[str, str] | None]:
    """The files of each class, and the split if the top folders are train, val and test."""
    source = files[0].source
    folders: dict[tuple[str, ...], list[ImageFile]] = {}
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
    tops = {parts[0] for parts in folders}
    like_splits = sum(top.lower() in SPLIT_NAMES for top in tops)
    if like_splits > 1 and (like_splits == len(tops) or any(len(parts) > 1 for parts in folders)):
        return split_by_folder(folders, source)
    return {"/".join(parts): members for parts, members in folders.items()}, None


def split_by_folder(folders: dict[tuple[str, ...], list[ImageFile]], source: Path) -> tuple[Classes, dict[str, str]]:
    tops = sorted({parts[0] for parts in folders})
    classes = {"/".join(parts[1:]): members for parts, members in folders.items()}
    is_whole_split = {SPLIT_NAMES.get(top.lower()) for top in tops} == set(labelled.SPLITS)
    placed = {(parts[0], folded("/".join(parts[1:]))) for parts in folders}
    shares_a_class = len({name for _, name in placed}) < len(placed)
    if not is_whole_split or "" in classes or shares_a_class:
        raise InputError(
            f"{source} holds the folders {some(tops)}. They count as a split only if train, val and test "
            "each hold class folders and share no class, since tests are on unseen classes. "
            "Set `path` to a folder that holds each class once, such as the training folder."
        )
    return classes, {"/".join(parts[1:]): SPLIT_NAMES[parts[0].lower()] for parts in folders}


def typical_size(classes: Classes) -> int:
    return statistics.median_low(min(decode(files[0]).size) for files in list(classes.values())[:100])


def write_images(out: Path, classes: Classes, splits: Mapping[str, str], size: int) -> None:
    order = labelled.in_store_order(labelled.Class(name, splits[name], len(classes[name])) for name in classes)
    x = labelled.create(out, order, (size, size, 3), np.uint8)
    progress = Progress("decoding", len(x), "image")
    for row, file in enumerate(file for entry in order for file in classes[entry.name]):
        x[row] = np.asarray(decode(file, size))
        progress.advance(1)
