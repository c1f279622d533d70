"""The file of raw scores that a run leaves for the tables: one row for each seed, task and swept value."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from metarepro.store.files import replacing

SCORES_FILE = "scores.csv"
# Of a training run: seed, trial, step, smoothed loss and, if it validates, the score.
CURVES_FILE = "curves.csv"
# Which of a run's stacked trials each seed kept.
TRIALS_FILE = "trials.json"
# Of a table: its episodes' `rows` one after another, supports first, and their `sizes`. For each of `seeds`,
# `scaled` is (queries, outputs, 2): the prediction and half its 90% interval, scaled as in training.
PREDICTIONS_FILE = "predictions.npz"
# Which candidate had the best scores on validation targets.
CHOICE_FILE = "choice.json"


def write_scores(folder: Path, rows: Iterable[dict[str, Any]], name: str = SCORES_FILE) -> None:
    remaining = iter(rows)
    first = next(remaining)
    with replacing(folder / name) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, first)
        writer.writeheader()
        writer.writerows(chain([first], remaining))


def read_scores(folder: Path) -> list[dict[str, str]]:
    with (folder / SCORES_FILE).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
