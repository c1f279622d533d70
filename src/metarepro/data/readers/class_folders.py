"""Which class, and which split, the path of each folder of images stands for."""

import re
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from metarepro.data.readers.columns import Vocabulary
from metarepro.data.readers.names import similar, words_in
from metarepro.data.splits import SPLIT_WORD, split_meanings
from metarepro.errors import InputError, some

Folder = tuple[str, ...]

# These name a share of the examples, as a split does, and so not a group of classes.
SHARE_WORD = re.compile(r"batch|chunk|copy|day|fold|part|query|run|session|set|shard|split|support|(19|20)\d\d")
NUMBERED = re.compile(r"\D*\d{1,3}")
CHARACTER = re.compile(r"char|glyph|letter|symbol", re.IGNORECASE)
# Fewer folders with the same numbers in them are more likely to be sources of the same classes.
LEAST_GROUPS = 4


def without_split_leaves(folders: Collection[Folder]) -> dict[Folder, Folder]:
    """cat/train and cat/test are both cat, but vehicles/train beside vehicles/bus is a class."""
    splits = split_meanings(folder[-1] for folder in folders)
    with_classes = {(), *(folder[:-1] for folder in folders if folder[-1] not in splits)}
    return {folder: folder if folder[:-1] in with_classes else folder[:-1] for folder in folders}


def numbered_group(folder: Folder) -> str | None:
    """The Greek of Greek/train/character01."""
    if not NUMBERED.fullmatch(folder[-1]):
        return None
    for name in reversed(folder[:-1]):
        if not any(SPLIT_WORD.fullmatch(word) or SHARE_WORD.fullmatch(word) for word in words_in(name)):
            return name
    return None


def short_names(folders: Collection[Folder]) -> dict[Folder, Folder]:
    """The end of each path that tells its class: the last name, and the group if that name only counts within it."""
    paths = without_split_leaves(folders)
    groups = {path: group for path in paths.values() if (group := numbered_group(path))}
    if len(set(groups.values())) < LEAST_GROUPS:
        groups = {path: group for path, group in groups.items() if CHARACTER.match(path[-1])}
    return {folder: (groups[path], path[-1]) if path in groups else path[-1:] for folder, path in paths.items()}


def namesakes(folders: Collection[Folder], similar_names: str | None) -> dict[str, list[Folder]]:
    """The folders that seem to hold each class."""
    found: dict[Folder, tuple[str, list[Folder]]] = {}
    for folder, name in short_names(folders).items():
        key = name if similar_names == "keep" else tuple(map(similar, name))
        found.setdefault(key, ("/".join(name), []))[1].append(folder)
    return dict(found.values())


def top_splits(folders: Collection[Folder]) -> dict[str, str]:
    """The split of each top folder, or nothing if those are classes or groups. One class may well be named train."""
    tops = {folder[0] for folder in folders}
    splits = split_meanings(tops)
    is_layered = len(splits) == len(tops) or any(len(folder) > 1 for folder in folders)
    return splits if len(set(splits.values())) > 1 and is_layered else {}


def require_classes_in_splits(folders: Collection[Folder], splits: dict[str, str], source: Path) -> None:
    tops = sorted({folder[0] for folder in folders})
    for top in tops:
        inside = [folder for folder in folders if folder[0] == top]
        is_unlabelled = (top,) in inside or inside in ([(top, top)], [(top, "images")])
        if is_unlabelled or top not in splits:
            problem = "holds images with no class folder" if is_unlabelled else "is not named like a split"
            remedy = "sort them into class folders" if is_unlabelled else "name it train, val or test"
            raise InputError(
                f"{source} holds the folders {some(tops)}. They count as a split only if train, val and test each hold "
                f"class folders, and '{top}' {problem}. Move it out, or {remedy}."
            )


def respelled(folders: Collection[Folder], source: Path, similar_names: str | None) -> dict[Folder, Folder]:
    vocabulary = Vocabulary()
    codes = vocabulary.encode(pa.array(map("/".join, folders)))
    paths, places = vocabulary.in_order(similar_names, str(source))
    return {folder: tuple(paths[place].split("/")) for folder, place in zip(folders, places[codes], strict=True)}


def name_classes(
    folders: Collection[Folder], source: Path, similar_names: str | None, repeated_classes: str | None
) -> tuple[dict[Folder, str], dict[str, str] | None]:
    """The class of each folder, and the split of each class if the top folders give one."""
    spelled = respelled(folders, source, similar_names)
    distinct = sorted(set(spelled.values()))
    classes, splits = namesakes(distinct, similar_names), top_splits(distinct)
    repeated = [name for name, members in classes.items() if len(members) > 1]
    if repeated and not repeated_classes:
        first, second, *_ = map("/".join, classes[repeated[0]])
        raise InputError(
            f"In {source}, the class '{repeated[0]}' is in both '{first}' and '{second}'. Training and tests must "
            "share no class. Set `repeated_classes` to merge if folders of one name hold the same class, or to keep "
            "if they do not."
        )
    if splits:
        require_classes_in_splits(distinct, splits, source)
    if repeated and repeated_classes == "merge":
        names = {folder: name for name, members in classes.items() for folder in members}
    else:
        start = 1 if splits and len({folder[1:] for folder in distinct}) == len(distinct) else 0
        names = {folder: "/".join(folder[start:]) for folder in distinct}
    placed = {(name, splits[folder[0]]) for folder, name in names.items()} if splits else set()
    # Merged classes may lie across the folders' split, which is then one of images and not of classes.
    split = dict(placed) if placed and len(dict(placed)) == len(placed) else None
    return {folder: names[spelled[folder]] for folder in folders}, split
