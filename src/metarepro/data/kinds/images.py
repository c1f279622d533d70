"""Decode a user's folder or zip of images."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.image_files import images_and_others
from metarepro.data.readers.image_folders import (
    find_classes,
    folder_notes,
    require_no_lost_class,
    skipped_notes,
    typical_size,
    write_images,
)
from metarepro.data.readers.label_files import labelled_images
from metarepro.data.readers.split_files import own_split, read_split
from metarepro.data.splits import class_split
from metarepro.data.stores.class_report import report_notes
from metarepro.data.stores.copies import count_copies_once
from metarepro.data.stores.levels import read_levels
from metarepro.fields import Count, Text, UserPath


class Entry(Kind):
    store = "images"

    labels: UserPath | None = None
    label: Text | None = None
    image_size: Annotated[Count, Field(ge=8, le=512)] | None = None
    flip: bool = False
    similar_names: Literal["merge", "keep"] | None = None
    repeated_classes: Literal["merge", "keep"] | None = None
    copies: Literal["drop", "keep"] | None = None

    def problem(self) -> str | None:
        if self.label and not self.labels:
            return "`label` names a column of the table that `labels` names. Set `labels`, or remove `label`."
        return None

    def settings(self, needs: Needs) -> dict[str, Any]:
        choices = self.model_dump(include={"labels", "label", "similar_names", "repeated_classes", "copies"})
        return {"size": self.image_size, "largest_size": needs.largest_image} | choices


def prepare(
    out: Path,
    *,
    sources: list[Path],
    split: Path | None,
    split_seed: int | None,
    size: int | None,
    largest_size: int,
    similar_names: str | None = None,
    repeated_classes: str | None = None,
    copies: str | None = None,
    labels: Path | None = None,
    label: str | None = None,
) -> None:
    (source,) = sources
    images, others = images_and_others(source)
    if labels:
        classes, entries, notes = labelled_images(images, labels, label, similar_names)
        given = None if split else own_split(entries, repeated_classes)
    else:
        require_no_lost_class(images, others)
        classes, given = find_classes(images, similar_names, repeated_classes)
        notes = folder_notes(classes)
    splits, split_notes = class_split(classes, read_split(split, classes) if split else given, split_seed)
    notes += skipped_notes(others) + split_notes
    files = write_images(out, classes, splits, size or min(typical_size(classes), largest_size))
    if levels := read_levels(out):
        notes.append(f"Images of over 8 bits share one scale: {levels[0]:g} is black, and {levels[1]:g} is white.")
    notes += count_copies_once(out, source, lambda row: str(files[row].name), copies)
    report_notes(out, notes, source)
