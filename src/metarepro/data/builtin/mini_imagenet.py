"""Mini-ImageNet at 84 × 84: from its three pickles, or from a folder of images and Ravi's three CSV files."""

import io
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from metarepro.data.definition import BuiltIn, Published
from metarepro.data.readers.archives import Opener, list_files
from metarepro.data.readers.image_files import ImageFile, list_images
from metarepro.data.readers.image_folders import write_images
from metarepro.data.readers.pickles import read_pickle
from metarepro.data.readers.sheets import TextSheet
from metarepro.data.splits import SPLIT_NAMES, disjoint
from metarepro.data.stores import labelled
from metarepro.errors import InputError

SIZE = 84
COLUMNS = ["filename", "label"]

PICKLES = tuple(
    Published(f"https://zenodo.org/record/7978538/files/mini-imagenet-cache-{part}.pkl", md5, "image_data")
    for part, md5 in [
        ("train", "md5:ee4e80dc7b716f3ceec891d199b5277a"),
        ("validation", "md5:c1145a80890b88d54a67d6e0022d53a5"),
        ("test", "md5:389b6c59d348b2e1ae9610f00a5e6724"),
    ]
)
DATASETS = {"mini_imagenet": BuiltIn("images", PICKLES, memory_mb=4000, side=SIZE)}


def by_split(files: dict[PurePosixPath, Opener], suffix: str) -> dict[str, PurePosixPath]:
    """The files named like train.csv or mini-imagenet-cache-validation.pkl."""
    words = {name: name.stem.lower().rsplit("-")[-1] for name in files if name.suffix.lower() == suffix}
    return {SPLIT_NAMES[word]: name for name, word in words.items() if word in SPLIT_NAMES}


def read_cache(name: object, opener: Opener) -> dict[str, np.ndarray]:
    with opener() as file:
        content = read_pickle(file, name)
    try:
        images = np.asarray(content["image_data"])
        if images.shape[1:] != (SIZE, SIZE, 3) or images.dtype != np.uint8:
            raise ValueError(f"images of shape {images.shape} and type {images.dtype}")
        return {str(label): images[np.asarray(rows)] for label, rows in content["class_dict"].items()}
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name} does not hold Mini-ImageNet's `image_data` and `class_dict` ({error!r}).") from None


def write_caches(out: Path, caches: dict[str, tuple[object, Opener]], source: Path) -> None:
    parts = {split: read_cache(*cache) for split, cache in caches.items()}
    labelled.write(out, *disjoint(parts, source))


def read_list(name: PurePosixPath, opener: Opener, images: dict[str, ImageFile]) -> dict[str, list[ImageFile]]:
    with opener() as file:
        sheet = TextSheet(Path(name), COLUMNS, file.read())
    classes: dict[str, list[ImageFile]] = {}
    for row, cells in sheet.records(COLUMNS):
        filename, label = (cell.strip() for cell in cells)
        if filename in images and label:
            classes.setdefault(label, []).append(images[filename])
        elif filename or label:
            problem = "has no label" if filename in images else "is not among the images"
            raise InputError(f"{name}, row {row}: '{filename}' {problem}. Correct or remove the row.")
    return classes


def prepare(out: Path, *, sources: list[Path]) -> None:
    source, *others = sources
    if others:
        downloads = zip(labelled.SPLITS, sources, strict=True)
        write_caches(out, {split: (path, partial(io.FileIO, path)) for split, path in downloads}, source)
        return
    files = list_files(source)
    caches, lists = by_split(files, ".pkl"), by_split(files, ".csv")
    if len(caches) == len(labelled.SPLITS):
        write_caches(out, {split: (name, files[name]) for split, name in caches.items()}, source)
    elif len(lists) == len(labelled.SPLITS):
        images = {file.name.name: file for file in list_images(source)}
        parts = {split: read_list(name, files[name], images) for split, name in lists.items()}
        write_images(out, *disjoint(parts, source), SIZE)
    else:
        raise InputError(
            f"{source} should hold mini-imagenet-cache-{{train,validation,test}}.pkl, or an images folder "
            "with train.csv, val.csv and test.csv. For a folder per class, use `kind: images`."
        )
