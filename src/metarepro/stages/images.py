"""Decode a user's folder or zip of images."""

from pathlib import Path

from metarepro.data.image_files import list_images
from metarepro.data.image_folders import find_classes, typical_size, write_images
from metarepro.data.split_files import read_split
from metarepro.data.splits import random_split


def run(
    out: Path,
    *,
    sources: list[Path],
    split: Path | None,
    split_seed: int,
    size: int | None,
    largest_size: int,
) -> None:
    (source,) = sources
    classes, by_folder = find_classes(list_images(source))
    splits = read_split(split, classes) if split else by_folder or random_split(classes, split_seed)
    write_images(out, classes, splits, size or min(typical_size(classes), largest_size))
