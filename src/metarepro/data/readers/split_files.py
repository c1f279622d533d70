"""Splits that the user gives, in files of their own or beside the data."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from metarepro.data.readers.archives import list_files
from metarepro.data.readers.formats import ending, read_text, uncompressed_name
from metarepro.data.readers.names import composed, folded, similar, words_in
from metarepro.data.readers.sheets import cell_text, open_sheet
from metarepro.data.splits import SPLIT_WORD, split_meanings
from metarepro.errors import InputError, some

# Where it is written, a class or task, and the word for its split.
Entry = tuple[str, str, str]
CLASS_HEADINGS = ("class", "label")
JSON_FORM = '{"train": ["cat", ...], "val": [...], "test": [...]}'


def assigned(entries: Iterable[Entry], remedy: str = "Keep one.") -> dict[str, str]:
    """Each name's one split. `remedy` is for a name that has two."""
    splits: dict[str, str] = {}
    entries = list(entries)
    meanings = split_meanings(word for _, _, word in entries)
    for where, name, word in entries:
        if (split := meanings.get(word)) is None:
            raise InputError(f"{where}: the split of '{name}' is '{word}'. Use train, val or test.")
        if splits.setdefault(name, split) != split:
            raise InputError(f"{where}: '{name}' is in both {splits[name]} and {split}. {remedy}")
    return splits


def own_split(entries: Collection[Entry], repeated_classes: str | None) -> dict[str, str] | None:
    """That which the examples themselves give. If it parts a class, it is a split of examples and not of classes."""
    meanings = split_meanings(word for _, _, word in entries)
    placed = {(name, meanings.get(word)) for _, name, word in entries}
    if repeated_classes == "merge" and len(dict(placed)) < len(placed):
        return None
    return assigned(
        entries,
        "Training and tests must share no class. Keep one, or set `repeated_classes: merge` to pool all examples and "
        "split the classes at random.",
    )


def splits_by_name(files: Sequence[Path]) -> list[str | None]:
    """As train.csv and test.csv give them, or else train/x.csv and test/x.csv. One split alone is none."""
    for names in ([uncompressed_name(file).stem for file in files], [file.parent.name for file in files]):
        if len(set((meanings := split_meanings(names)).values())) > 1:
            return list(map(meanings.get, names))
    return [None] * len(files)


def table_entries(path: Path, headings: Sequence[str], split: str | None = None) -> Iterator[Entry]:
    wanted = [] if split else ["split"]
    sheet = open_sheet(path, [*headings, *wanted])
    if split and not any(map(sheet.has, headings)) and sum(map(bool, sheet.header.columns)) < 2:
        rows: Iterable[tuple[int, list[str]]] = enumerate(([line] for line in read_text(path).splitlines()), 1)
    else:
        rows = sheet.records([next(filter(sheet.has, headings), headings[0]), *wanted])
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield f"{path}, line {line}", cells[0], split or cells[1]


def json_entries(path: Path, headings: Sequence[str]) -> Iterator[Entry]:
    """Of a list for each split, a split for each name, or a list of rows."""
    try:
        # As pairs, since a mapping would drop the first of two equal keys.
        content = json.loads(read_text(path), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Write it as {JSON_FORM}.") from None
    pairs: list[tuple[Any, Any]] = []
    if isinstance(content, tuple):
        lists = [(name, key) for key, names in content if isinstance(names, list) for name in names]
        pairs = lists or list(content)
    elif isinstance(content, list) and all(isinstance(row, tuple) for row in content):
        rows = ({folded(key): value for key, value in row} for row in content)
        pairs = [
            (next((row[key] for key in map(folded, headings) if key in row), None), row.get("split")) for row in rows
        ]
    if not pairs or not all(isinstance(value, str | int | float) for pair in pairs for value in pair):
        raise InputError(f"{path} should list the {headings[0]} names of each split, as {JSON_FORM}.")
    return ((str(path), cell_text(name), cell_text(word)) for name, word in pairs)


def entries_in(path: Path, headings: Sequence[str]) -> Iterator[Entry]:
    if not path.is_dir():
        return (json_entries if ending(path) == ".json" else table_entries)(path, headings)
    files = [path / name for name in list_files(path)]
    named = {file: split for file, split in zip(files, splits_by_name(files), strict=True) if split}
    if not named:
        raise InputError(f"{path} holds no files named like train.txt and test.txt. Name one split file instead.")
    return (entry for file, split in named.items() for entry in table_entries(file, headings, split))


def read_split(path: Path, names: Collection[str], headings: Sequence[str] = CLASS_HEADINGS) -> dict[str, str]:
    """The split of each of `names`. The file must list exactly these, in any letter case, under one of `headings`."""

    def loose(name: str) -> str:
        return similar(name).replace("\\", "/")

    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(loose(name), []).append(name)
    places: dict[tuple[str, str], str] = {}
    for where, written, word in entries_in(path, headings):
        places.setdefault((composed(written), word), where)
    entries, noun = [], headings[0]
    for (written, word), where in places.items():
        # A class may be written with the split folder that holds it, as base/cat.
        top, _, rest = loose(written).partition("/")
        is_in_split = any(map(SPLIT_WORD.fullmatch, words_in(top)))
        matches = spellings.get(loose(written)) or spellings.get(rest if is_in_split else "", [])
        matches = [written] if written in matches else matches
        if len(matches) != 1:
            raise InputError(f"{where}: the data has no {noun} '{written}'. It has {some(sorted(names))}.")
        entries.append((where, matches[0], word))
    splits = assigned(entries)
    if missing := sorted(set(names) - set(splits)):
        raise InputError(f"{path} gives no split for {some(missing)}. List every {noun}.")
    return splits
