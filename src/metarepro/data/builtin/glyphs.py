"""Render the generated image set."""

from pathlib import Path

from metarepro.data.definition import BuiltIn
from metarepro.data.splits import random_split
from metarepro.data.stores import labelled

CLASSES, IMAGES_PER_CLASS = 100, 60

NOTE = "Generated data: distorted letters and symbols."
DATASETS = {"glyphs": BuiltIn("images", is_split_at_random=True, note=NOTE, side=28)}


def prepare(out: Path, *, split_seed: int) -> None:
    # Planning imports this file, and should not wait for matplotlib.
    from metarepro.data.glyphs import distinct_letters, distorted

    letters = distinct_letters(CLASSES)
    images = {name: distorted(name, pictures, IMAGES_PER_CLASS) for name, pictures in letters.items()}
    labelled.write(out, images, random_split(letters, split_seed))
