"""What trains, validates and tests: drawn by a seed, or in order of time."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from metarepro.data.readers.names import words_in
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError, some
from metarepro.randomness import stream

Rows = TypeVar("Rows")

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "trn", "trainval", "base", "background", "seen"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev", "development"], "val"),
    **dict.fromkeys(["test", "testing", "tst", "novel", "unseen"], "test"),
}
# `eval` tests, unless another name does.
SPLIT_WORD = re.compile(rf"(?:meta)?({'|'.join(SPLIT_NAMES)}|eval|evaluation)(?:set|data)?")
FILLER = re.compile(r"meta|(data)?(set)?|split|class(es)?|images?|imgs?|\d+")
TRAIN, VAL, TEST = range(len(SPLITS))
# Where the validation period and the test period begin.
PERIODS = [0.64, 0.8]


def split_meanings(names: Iterable[str]) -> dict[str, str]:
    """The split of each name that stands for one. Other words must be shared: seg_train needs a seg_test."""
    found: dict[tuple[str, ...], dict[str, str]] = {}
    for name in set(names):
        words = [word for word in words_in(name) if not FILLER.fullmatch(word)]
        meant = {SPLIT_NAMES.get(match[1], "eval") for match in map(SPLIT_WORD.fullmatch, words) if match}
        if len(meant) == 1:
            found.setdefault(tuple(word for word in words if not SPLIT_WORD.fullmatch(word)), {})[name] = meant.pop()
    meanings: dict[str, str] = {}
    for other_words, alike in found.items():
        meanings |= alike if not other_words or len(set(alike.values())) > 1 else {}
    evaluation = "val" if "test" in meanings.values() else "test"
    return {name: evaluation if split == "eval" else split for name, split in meanings.items()}


def random_parts(count: int, seed: int, val: float = 0.16, test: float = 0.2) -> np.ndarray:
    """TRAIN, VAL or TEST for each of `count` items."""
    parts = np.full(count, TRAIN)
    held_out = [TEST] * round(test * count) + [VAL] * round(val * count)
    parts[stream(seed, "split").permutation(count)[: len(held_out)]] = held_out
    return parts


def random_split(names: Collection[str], seed: int, val: float = 0.16, test: float = 0.2) -> dict[str, str]:
    parts = random_parts(len(names), seed, val, test)
    return {name: SPLITS[part] for name, part in zip(sorted(names), parts, strict=True)}


def class_split(
    names: Collection[str], given: dict[str, str] | None, seed: int | None
) -> tuple[dict[str, str], list[str]]:
    """The user's split or a random one, and a note if it was completed. Without a seed, every class tests."""
    if seed is None:
        return dict.fromkeys(names, "test"), []
    if not given:
        return random_split(names, seed), []
    if "test" not in given.values():
        raise InputError(
            "The split has no test classes. Name the held-out ones test: without val, a fifth of the training "
            "classes validate."
        )
    if "val" in given.values() or "train" not in given.values():
        return given, []
    drawn = random_split([name for name in names if given[name] == "train"], seed, val=0.2, test=0)
    return given | drawn, ["The split has no validation classes, so a fifth of its training classes validate."]


def folded_parts(count: int, seed: int, folds: int) -> np.ndarray:
    """(folds, count). Each item tests in one fold, and a fifth of a fold's other items validate."""
    parts, shuffled = np.full((folds, count), TRAIN), stream(seed, "split").permutation(count)
    for fold, tested in enumerate(np.array_split(np.arange(count), folds)):
        after = tested.max(initial=0) + 1 + np.arange(max(1, round((count - len(tested)) / 5)))
        parts[fold, shuffled[after % count]] = VAL
        parts[fold, shuffled[tested]] = TEST
    return parts


def disjoint(parts: Mapping[str, Mapping[str, Rows]], source: Path) -> tuple[dict[str, Rows], dict[str, str]]:
    """Each class's rows and its split, given the classes of each split."""
    rows: dict[str, Rows] = {}
    splits: dict[str, str] = {}
    for split, classes in parts.items():
        if shared := splits.keys() & classes:
            raise InputError(f"In {source}, {some(sorted(shared))} are in {split} and in another split.")
        rows |= classes
        splits |= dict.fromkeys(classes, split)
    return rows, splits
