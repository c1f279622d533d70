"""The file of raw scores that a run leaves for the tables: one row for each seed, task and swept value."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

SCORES_FILE = "scores.csv"
# Which candidate had the best scores on validation targets.
CHOICE_FILE = "choice.json"
# Targets are dealt to shards in units of this many, which a GPU trains together and a CPU's stacks divide.
TARGETS_PER_SHARD_UNIT = 10


def write_scores(folder: Path, rows: Iterable[dict[str, Any]]) -> None:
    remaining = iter(rows)
    first = next(remaining)
    with (folder / SCORES_FILE).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, first)
        writer.writeheader()
        writer.writerows(chain([first], remaining))


def read_scores(folder: Path) -> list[dict[str, str]]:
    with (folder / SCORES_FILE).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
