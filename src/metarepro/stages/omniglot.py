"""Omniglot at 28 × 28. The evaluation alphabets test, and a sixth of the background alphabets validate."""

from pathlib import Path

from metarepro.data.image_files import ImageFile, list_images
from metarepro.data.image_folders import write_images
from metarepro.data.splits import random_split
from metarepro.errors import InputError

PARTS = ("images_background", "images_evaluation")


def run(out: Path, *, sources: list[Path], split_seed: int) -> None:
    classes: dict[str, list[ImageFile]] = {}
    alphabets: dict[str, set[str]] = {part: set() for part in PARTS}
    for file in (file for source in sources for file in list_images(source)):
        if len(file.name.parts) >= 4 and file.name.parts[-4] in PARTS:
            part, alphabet, character, _ = file.name.parts[-4:]
            alphabets[part].add(alphabet)
            classes.setdefault(f"{alphabet}/{character}", []).append(file)
    if not all(alphabets.values()):
        raise InputError(f"{sources[0]} must hold {' and '.join(PARTS)}, each with <alphabet>/<character> folders.")
    splits = random_split(alphabets[PARTS[0]], split_seed, val=1 / 6, test=0)
    write_images(out, classes, {name: splits.get(name.split("/")[0], "test") for name in classes}, size=28)
