"""Omniglot at 28 × 28. The evaluation alphabets test, and a sixth of the background alphabets validate."""

from pathlib import Path

from metarepro.data.definition import BuiltIn, Published
from metarepro.data.readers.image_files import ImageFile, list_images
from metarepro.data.readers.image_folders import write_images
from metarepro.data.splits import random_split
from metarepro.errors import InputError

PARTS = ("images_background", "images_evaluation")

CHECKSUMS = (
    "ad41ab679c8b5d90b271ef46be6987cc81211774a695c29dcc5367b2b26ee640",
    "1f61a8f3366785b057fc117d9228e78a16e3d976c8953b2a10fcc74cf0609cee",
)
ARCHIVES = tuple(
    Published(f"https://github.com/brendenlake/omniglot/raw/master/python/{part}.zip", checksum, part)
    for part, checksum in zip(PARTS, CHECKSUMS, strict=True)
)
DATASETS = {"omniglot": BuiltIn("images", ARCHIVES, is_split_at_random=True, side=28, turn=True)}


def prepare(out: Path, *, sources: list[Path], split_seed: int) -> None:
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
