"""Runs: costly outputs, each known by a key of all that decides its numbers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from metarepro.component import Component
from metarepro.store.code import edits
from metarepro.store.identity import DataFile, digest
from metarepro.store.revisions import REVISIONS

RUNS = Path("results/runs")
RECORD = "run.json"
LONGEST_LABEL = 150

# One of the independent results that a run covers, such as a seed or a target.
Item = int | str


class Code(NamedTuple):
    """How the code behind a result differs from the first release: raised revisions, and digests of edited modules."""

    revisions: dict[str, int]
    edits: dict[str, str]

    @property
    def key(self) -> str:
        return digest([self.revisions, sorted(self.edits.values())])


class Piece(NamedTuple):
    """A folder of the store, which `holds` some items. A run takes those that it `gives`."""

    name: str
    holds: tuple[Item, ...]
    gives: tuple[Item, ...]
    is_stale: bool = False

    @property
    def folder(self) -> Path:
        return RUNS / self.name


def unkeyed(default: Any) -> Any:
    """A field that says how or where a run is made, and not what its numbers are."""
    return field(default=default, metadata={"unkeyed": True})


def settings_of(value: Any) -> dict[str, Any]:
    return {one.name: getattr(value, one.name) for one in fields(value) if not one.metadata}


def canonical(value: Any) -> Any:
    """`value` as JSON for a key. None is left out, so a new optional setting changes no key."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Run):
        return value.settings_key
    if isinstance(value, DataFile):
        return value.checksum
    if isinstance(value, Component):
        return {value.name: canonical(value.options)}
    if isinstance(value, list | tuple):
        return [canonical(item) for item in value]
    if value is None:
        return None
    entries = value if isinstance(value, dict) else settings_of(value)
    return {key: canonical(item) for key, item in entries.items() if item is not None}


def named_parts(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """`value` and all that is nested in it, each under the name of its field. Other runs are not looked into."""
    yield name, value
    if isinstance(value, str | int | float | Run | DataFile):
        return
    inner = value.options if isinstance(value, Component) else settings_of(value) if is_dataclass(value) else value
    if isinstance(inner, dict):
        for key, item in inner.items():
            yield from named_parts(item, key)
    elif isinstance(inner, list | tuple):
        for item in inner:
            yield from named_parts(item)


def settings_key(stage: str, settings: Any) -> str:
    return digest([stage, settings])[:16]


def words(*parts: object) -> list[str]:
    """For a folder's name: [1, 0.5] becomes 1_0.5."""

    def word(part: object) -> str:
        if isinstance(part, list | tuple):
            return "_".join(map(word, part))
        return f"{part:g}" if isinstance(part, float) else str(part)

    return [re.sub(r"[^A-Za-z0-9_.-]", "_", word(part)) for part in parts if part not in (None, "", False)]


@dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """A subclass is a stage, with a rule of the same name. Its fields are the settings, and may hold other runs.

    `covers` is not in the key: asking for more items adds a folder for those, and keeps the rest.
    """

    stage: ClassVar[str]
    # It has a function of its own name, which makes the run.
    module: ClassVar[str]
    # The column of a scores file that names a row's item, if the stage has several.
    item_column: ClassVar[str | None] = None
    # What a component receives, if not the folder: a path inside it.
    product: ClassVar[str] = ""

    dataset: str = unkeyed("")
    method: str = unkeyed("")
    covers: tuple[Any, ...] = unkeyed((0,))
    # For stages that can use a GPU.
    device: str = unkeyed("cpu")
    # For stages that meta-train or fine-tune.
    compile: bool = unkeyed(True)
    # Runs that must finish first, without being read.
    after: tuple["Run", ...] = unkeyed(())
    # Where its items are or will be. `metarepro.store.index` fills it in.
    pieces: list[Piece] = field(default_factory=list, init=False, metadata={"unkeyed": True})
    # For work that is left to do: the finished folders of the same key.
    siblings: list[Piece] = field(default_factory=list, init=False, metadata={"unkeyed": True})

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    def __repr__(self) -> str:
        return "-".join([self.stage, *self.label()])

    def __fspath__(self) -> str:
        return str(self.folder / self.product)

    def label(self) -> list[str]:
        """The words that tell its folder from the stage's others."""
        return words(self.dataset, self.method)

    def block(self, item: Any) -> object:
        """Items of one block are made together, in one folder."""
        return 0

    def seconds(self, gpu: bool) -> float:
        """To within a factor of about three."""
        return 1

    def memory_mb(self) -> int:
        return 1000

    def threads(self) -> int:
        return 1

    def uses_gpu(self) -> bool:
        return self.device != "cpu"

    @cached_property
    def parts(self) -> list[tuple[str, Any]]:
        return list(named_parts(settings_of(self)))

    @cached_property
    def inputs(self) -> list["Run"]:
        return [part for _, part in self.parts if isinstance(part, Run)]

    @property
    def upstream(self) -> list["Run"]:
        return [*self.inputs, *self.after]

    @property
    def data_files(self) -> list[DataFile]:
        return [part for _, part in self.parts if isinstance(part, DataFile)]

    @cached_property
    def lineage(self) -> frozenset[tuple[str, str]]:
        """The stable name and the module of each stage and component that it is made with, however far upstream."""
        components = [(part.name, part.module) for _, part in self.parts if isinstance(part, Component)]
        return frozenset([(self.stage, self.module), *components]).union(*(run.lineage for run in self.inputs))

    def present_code(self) -> Code:
        revisions = {name: REVISIONS[name] for name, _ in self.lineage if name in REVISIONS}
        return Code(revisions, edits(module for _, module in self.lineage))

    @cached_property
    def code(self) -> Code:
        """As it was planned."""
        return self.present_code()

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(canonical(settings_of(self)))

    @cached_property
    def settings_key(self) -> str:
        """Runs that share it differ only in the code that makes them."""
        return settings_key(self.stage, self.settings)

    @cached_property
    def key(self) -> str:
        return digest([self.settings_key, self.code.key])[:16]

    def covering(self, items: Iterable[Item]) -> Self:
        """The work of making these items, in a folder of its own."""
        work = replace(self, covers=tuple(items))
        vars(work).update({name: getattr(self, name) for name in ("parts", "lineage", "code", "settings", "key")})
        name = f"{repr(work)[:LONGEST_LABEL]}-{digest([self.key, work.covers])[:12]}"
        work.pieces.append(Piece(name, work.covers, work.covers))
        return work

    def piece_with(self, item: Item) -> Piece:
        return next(piece for piece in self.pieces if item in piece.gives)

    @property
    def name(self) -> str:
        (piece,) = self.pieces
        return piece.name

    @property
    def folder(self) -> Path:
        return RUNS / self.name

    @property
    def record_path(self) -> Path:
        return self.folder / RECORD


def with_upstream(runs: Iterable[Run]) -> list[Run]:
    """These runs and all that they are made from, each key and cover once."""
    found: dict[object, Run] = {}
    waiting = list(runs)
    while waiting:
        run = waiting.pop()
        if found.setdefault((run.key, run.covers), run) is run:
            waiting += [earlier for earlier in run.upstream if (earlier.key, earlier.covers) not in found]
    return list(found.values())
