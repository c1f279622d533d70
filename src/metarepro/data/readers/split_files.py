"""Splits that the user gives, in a file of their own or beside the data."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from metarepro.data.readers.names import composed, similar, words_in
from metarepro.data.readers.sheets import open_sheet
from metarepro.data.splits import SPLIT_WORD, split_meanings
from metarepro.errors import InputError, some


def assigned(entries: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """Each name's one split, from entries (where it is written, name, split)."""
    splits: dict[str, str] = {}
    entries = list(entries)
    meanings = split_meanings(word for _, _, word in entries)
    for where, name, word in entries:
        if (split := meanings.get(word)) is None:
            raise InputError(f"{where}: the split of '{name}' is '{word}'. Use train, val or test.")
        if splits.setdefault(name, split) != split:
            raise InputError(f"{where}: '{name}' is in both {splits[name]} and {split}. Keep one.")
    return splits


def read_split(path: Path, names: Collection[str], headings: Sequence[str] = ("class",)) -> dict[str, str]:
    """The split of each of `names`. The file must list exactly these, in any letter case, under one of `headings`."""

    def loose(name: str) -> str:
        return similar(name).replace("\\", "/")

    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(loose(name), []).append(name)
    sheet, noun = open_sheet(path, [*headings, "split"]), headings[0]
    entries = []
    for line, (written, word) in sheet.records([next(filter(sheet.has, headings), noun), "split"]):
        if (written := composed(written)) or word.strip():
            # A class may be written with the split folder that holds it, as base/cat.
            top, _, rest = loose(written).partition("/")
            is_in_split = any(map(SPLIT_WORD.fullmatch, words_in(top)))
            matches = spellings.get(loose(written)) or spellings.get(rest if is_in_split else "", [])
            matches = [written] if written in matches else matches
            if len(matches) != 1:
                raise InputError(
                    f"{path}, line {line}: the data has no {noun} '{written}'. It has {some(sorted(names))}."
                )
            entries.append((f"{path}, line {line}", matches[0], word))
    splits = assigned(entries)
    if missing := sorted(set(names) - set(splits)):
        raise InputError(f"{path} gives no split for {some(missing)}. Add a row for each {noun}.")
    return splits
