"""CIFAR-100's binary archive, and the CIFAR-FS split of its classes (Bertinetto et al. 2019)."""

import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np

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
