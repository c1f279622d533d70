"""Stop before a backbone is trained on images that cannot make the tasks asked for."""

from pathlib import Path

from metarepro.data.labelled import SPLITS, LabelledSet
from metarepro.errors import InputError
from metarepro.progress import log


def run(out: Path, *, store: Path, ways: int, rows: int, dataset: str) -> None:
    data = LabelledSet(store)
    for entry in data.classes:
        log.info("%s: %s, %d images", entry.split, entry.name, entry.size)
    counts = ", ".join(f"{len(data.class_ids(split))} {split}" for split in SPLITS)
    print(f"{dataset}: {counts} classes, of {data.sizes.min()} to {data.sizes.max()} images each")
    try:
        data.require_episodes(ways, rows)
    except InputError as error:
        raise InputError(f"In {dataset}, {error}") from None
