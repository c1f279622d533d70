"""Render the generated image set."""

from pathlib import Path

from metarepro.data import labelled
from metarepro.data.glyphs import distinct_letters, distorted
from metarepro.data.splits import random_split

CLASSES, IMAGES_PER_CLASS = 100, 60


def run(out: Path, *, split_seed: int) -> None:
    letters = distinct_letters(CLASSES)
    images = {name: distorted(name, pictures, IMAGES_PER_CLASS) for name, pictures in letters.items()}
    labelled.write(out, images, random_split(letters, split_seed))
