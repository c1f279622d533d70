"""CIFAR-100, as published or as a folder or zip of class folders, split as CIFAR-FS (Bertinetto et al. 2019)."""

import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np

from metarepro.data.definition import BuiltIn, Published
from metarepro.data.readers.image_files import ImageFile, list_images
from metarepro.data.readers.image_folders import write_images
from metarepro.data.stores import labelled
from metarepro.errors import InputError

VALIDATION_CLASSES = """
    beaver beetle butterfly camel cattle crab crocodile flatfish lamp maple_tree motorcycle otter
    sea shark television tractor
"""
TEST_CLASSES = """
    baby bed bicycle chimpanzee fox leopard man pickup_truck plain poppy rocket rose snail
    sweet_pepper table telephone wardrobe whale woman worm
"""
MEMBERS = ("train.bin", "test.bin", "fine_label_names.txt")
RECORD = np.dtype([("coarse", np.uint8), ("fine", np.uint8), ("pixels", np.uint8, (3, 32, 32))])

ARCHIVE = Published(
    "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
    "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    "cifar",
)
DATASETS = {"cifar_fs": BuiltIn("images", (ARCHIVE,), memory_mb=4000, side=32, flip=True)}


def cifar_fs_split(names: list[str], source: Path) -> dict[str, str]:
    held_out = dict.fromkeys(VALIDATION_CLASSES.split(), "val") | dict.fromkeys(TEST_CLASSES.split(), "test")
    if len(names) != 100 or not set(held_out) <= set(names):
        raise InputError(f"{source} does not hold the 100 classes of CIFAR-100. Use `kind: images` for it.")
    return {name: held_out.get(name, "train") for name in names}


def read_archive(path: Path) -> dict[str, np.ndarray]:
    """The (n, 32, 32, 3) images of each class, from the training and the test part."""
    try:
        with tarfile.open(path) as archive:
            files = {
                name: content.read()
                for member in archive
                if (name := PurePosixPath(member.name).name) in MEMBERS and (content := archive.extractfile(member))
            }
        records = np.frombuffer(files["train.bin"] + files["test.bin"], RECORD)
        names = files["fine_label_names.txt"].decode().split()
    except (tarfile.TarError, OSError, EOFError, zlib.error, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a whole cifar-100-binary.tar.gz ({error!r}).") from None
    pixels = records["pixels"].transpose(0, 2, 3, 1)
    return {name: pixels[records["fine"] == label] for label, name in enumerate(names)}


def prepare(out: Path, *, sources: list[Path]) -> None:
    (source,) = sources
    if source.is_dir() or zipfile.is_zipfile(source):
        # CIFAR-100's own train and test parts hold the same classes, and CIFAR-FS joins them.
        classes: dict[str, list[ImageFile]] = {}
        for file in list_images(source):
            classes.setdefault(file.name.parent.name, []).append(file)
        write_images(out, classes, cifar_fs_split(list(classes), source), size=32)
    else:
        images = read_archive(source)
        labelled.write(out, images, cifar_fs_split(list(images), source))
