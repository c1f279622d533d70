"""Image sets with one folder per class."""

import statistics
from collections import Counter
from collections.abc import Mapping
from os.path import commonprefix
from pathlib import Path, PurePosixPath

import numpy as np

from metarepro.data.readers.class_folders import Folder, name_classes
from metarepro.data.readers.image_files import ImageFile, decode, deep_values, is_deep, opened_image, standardised
from metarepro.data.readers.names import composed
from metarepro.data.stores import labelled
from metarepro.data.stores.levels import Levels, levels_of, sampled, write_levels
from metarepro.errors import InputError
from metarepro.progress import Progress

Classes = Mapping[str, list[ImageFile]]
# A folder of nothing else describes the data, and is no class.
DOCUMENTS = {
    *(".csv", ".db", ".html", ".ini", ".ipynb", ".json", ".md", ".py"),
    *(".sh", ".tsv", ".txt", ".xlsx", ".xml", ".yaml", ".yml"),
}


def innermost_folders(files: list[ImageFile]) -> dict[Folder, list[ImageFile]]:
    """By their paths, without the levels that all share."""
    source = files[0].source
    folders: dict[Folder, list[ImageFile]] = {}
    for file in files:
        folders.setdefault(tuple(map(composed, file.name.parent.parts)), []).append(file)
    if len(folders) == 1:
        raise InputError(
            f"All images in {source} are in one folder. Give them a folder per class, or set `labels` to a table of "
            "files and labels."
        )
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


def require_no_lost_class(files: list[ImageFile], others: list[PurePosixPath]) -> None:
    """At a folder that lies where classes do, and holds files but no image that can be read."""
    parents = {file.name.parent for file in files}
    folders = {(parent.parent if parent.name.lower() == "images" else parent).parts for parent in parents}
    known = {parts[:depth] for parts in folders for depth in range(len(parts) + 1)}
    root = tuple(commonprefix([parts[:-1] for parts in folders]))
    depths = set(map(len, folders))
    for name in (name for name in others if name.suffix.lower() not in DOCUMENTS):
        parts = name.parent.parts
        is_in_a_class = any(parts[:depth] in folders for depth in depths)
        if parts[: len(root)] == root and len(parts) >= min(depths) and parts not in known and not is_in_a_class:
            raise InputError(
                f"In {files[0].source}, '{name.parent}' holds no image that can be read, only files such as "
                f"{name.name}. Save them as PNG, JPEG or TIFF or, if it is no class, move it out."
            )


def skipped_notes(others: list[PurePosixPath]) -> list[str]:
    kinds = Counter(name.suffix.lower() or "without an ending" for name in others)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common(10))
    return [f"Skipped {len(others):,} files that are not read as images: {counts}."] if others else []


def folder_notes(classes: Classes) -> list[str]:
    """An example of folders that were joined, and one of folders that were kept apart despite their name."""
    joined, apart, firsts = [], [], dict[str, str]()
    for name, files in classes.items():
        if len(folders := sorted({file.name.parent for file in files})) > 1:
            joined.append(f"Folders such as '{folders[0]}' and '{folders[1]}' count as one class.")
        if (first := firsts.setdefault(name.rpartition("/")[2], name)) != name:
            apart.append(f"Folders such as '{first}' and '{name}' count as different classes.")
    return joined[:1] + apart[:1]


def shorter_side(file: ImageFile) -> int:
    with opened_image(file) as image:
        return min(image.size)


def typical_size(classes: Classes) -> int:
    return statistics.median_low(shorter_side(files[0]) for files in list(classes.values())[:100])


def deep_levels(files: list[ImageFile]) -> Levels:
    """The scale of these images, which all have over 8 bits."""
    samples, examples = [], {}
    for file in files:
        with opened_image(file) as image:
            values = deep_values(image)
        samples.append(sampled(values[..., :3] if values.ndim == 3 else values, len(files)))
        examples[values.dtype.kind == "f"] = file.name
    if len(examples) > 1:
        raise InputError(
            f"In {files[0].source}, {examples[True]} holds floats and {examples[False]} whole numbers of over 8 bits, "
            "and one scale must serve both. Save them alike."
        )
    return levels_of(samples)


def write_images(out: Path, classes: Classes, splits: Mapping[str, str], size: int) -> list[ImageFile]:
    """Returns the file of each stored row."""
    order = labelled.in_store_order(labelled.Class(name, splits[name], len(classes[name])) for name in classes)
    files = [file for entry in order for file in classes[entry.name]]
    x = labelled.create(out, order, (size, size, 3), np.uint8)
    progress = Progress("decoding", len(x), "image")
    deep = []
    for row, file in enumerate(files):
        with opened_image(file, size) as image:
            if is_deep(image):
                deep.append(row)
            else:
                x[row] = np.asarray(standardised(image, size))
                progress.advance(1)
    if deep:
        write_levels(out, levels := deep_levels([files[row] for row in deep]))
        for row in deep:
            x[row] = np.asarray(decode(files[row], size, levels))
            progress.advance(1)
    return files
