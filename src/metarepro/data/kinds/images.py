"""Decode a user's folder or zip of images."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.image_files import list_images
from metarepro.data.readers.image_folders import find_classes, typical_size, write_images
from metarepro.data.readers.split_files import read_split
from metarepro.data.splits import random_split
from metarepro.fields import Count


class Entry(Kind):
    store = "images"

    image_size: Annotated[Count, Field(ge=8, le=512)] | None = None
    flip: bool = False

    def settings(self, needs: Needs) -> dict[str, Any]:
        return {"size": self.image_size, "largest_size": needs.largest_image}


def prepare(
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
