"""Decode a user's folder or zip of images."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.image_files import list_images
from metarepro.data.readers.image_folders import find_classes, folder_notes, typical_size, write_images
from metarepro.data.readers.split_files import read_split
from metarepro.data.splits import class_split
from metarepro.data.stores.class_report import report_notes
from metarepro.data.stores.copies import count_copies_once
from metarepro.fields import Count


class Entry(Kind):
    store = "images"

    image_size: Annotated[Count, Field(ge=8, le=512)] | None = None
    flip: bool = False
    similar_names: Literal["merge", "keep"] | None = None
    repeated_classes: Literal["merge", "keep"] | None = None
    copies: Literal["drop", "keep"] | None = None

    def settings(self, needs: Needs) -> dict[str, Any]:
        choices = self.model_dump(include={"similar_names", "repeated_classes", "copies"})
        return {"size": self.image_size, "largest_size": needs.largest_image} | choices


def prepare(
    out: Path,
    *,
    sources: list[Path],
    split: Path | None,
    split_seed: int,
    size: int | None,
    largest_size: int,
    similar_names: str | None = None,
    repeated_classes: str | None = None,
    copies: str | None = None,
) -> None:
    (source,) = sources
    classes, by_folder = find_classes(list_images(source), similar_names, repeated_classes)
    splits, notes = class_split(classes, read_split(split, classes) if split else by_folder, split_seed)
    files = write_images(out, classes, splits, size or min(typical_size(classes), largest_size))
    notes += count_copies_once(out, source, lambda row: str(files[row].name), copies)
    report_notes(out, folder_notes(classes) + notes, source)
