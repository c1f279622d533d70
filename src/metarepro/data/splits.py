"""Which classes train, validate and test: from a file of the user's, or drawn by a seed."""

import csv
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from metarepro.errors import InputError, some
from metarepro.randomness import stream

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def random_split(names: Collection[str], seed: int, val: float = 0.16, test: float = 0.2) -> dict[str, str]:
    shuffled = stream(seed, "split").permutation(sorted(names)).tolist()
    held_out = ["test"] * round(test * len(names)) + ["val"] * round(val * len(names))
    return dict(zip(shuffled, held_out + ["train"] * (len(names) - len(held_out)), strict=True))


def composed(name: str) -> str:
    """macOS spells accents in file names with combining marks; editors do not."""
    return unicodedata.normalize("NFC", name.strip())


def split_rows(path: Path) -> list[tuple[int, str, str]]:
    """(line, class, split) for each row under the header, which may follow a title."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    for start, line in enumerate(lines):
        for separator in ",;\t|":
            header = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator), [])]
            if {"class", "split"} <= set(header):
                reader = csv.DictReader(
                    lines[start + 1 :], header, restval="", delimiter=separator, skipinitialspace=True
                )
                rows = [(start + 1 + reader.line_num, row["class"], row["split"]) for row in reader]
                return [(n, composed(name), split.strip()) for n, name, split in rows if (name + split).strip()]
    raise InputError(f"{path} has no header with the columns 'class' and 'split'.")


def read_split(path: Path, names: Collection[str]) -> dict[str, str]:
    """The split of each of `names`. The file must list exactly these, in any letter case."""

    def loose(name: str) -> str:
        return re.sub(r"[\\/]", "/", composed(name).casefold())

    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(loose(name), []).append(name)
    splits: dict[str, str] = {}
    for line, written, word in split_rows(path):
        where = f"{path}, line {line}"
        matches = [written] if written in names else spellings.get(loose(written), [])
        if len(matches) != 1:
            raise InputError(f"{where}: the data has no class '{written}'. It has {some(sorted(names))}.")
        if (split := SPLIT_NAMES.get(word.lower())) is None:
            raise InputError(f"{where}: the split of '{written}' is '{word}'. Use train, val or test.")
        if splits.setdefault(matches[0], split) != split:
            raise InputError(f"{where}: '{written}' is in both {splits[matches[0]]} and {split}. Keep one.")
    if missing := sorted(set(names) - set(splits)):
        raise InputError(f"{path} gives no split for {some(missing)}. Add a row for each class.")
    return splits
