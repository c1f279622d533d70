"""Convert a user's embeddings to a store, at unit length."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.archives import files_matching
from metarepro.data.readers.columns import Vocabulary
from metarepro.data.readers.embedding_files import Embeddings, read_embeddings, require_memory_for
from metarepro.data.readers.split_files import own_split, read_split, splits_by_name
from metarepro.data.splits import class_split
from metarepro.data.stores import labelled
from metarepro.data.stores.class_report import report, report_notes
from metarepro.data.stores.copies import count_copies_once
from metarepro.errors import InputError
from metarepro.fields import Some, Text
from metarepro.store.identity import last_matches


class Entry(Kind):
    store = "embeddings"
    path_may_be_pattern = True

    label: Text = "label"
    inputs: Some[Text] | None = None
    decimal: Literal[".", ","] | None = None
    similar_names: Literal["merge", "keep"] | None = None
    repeated_classes: Literal["merge"] | None = None
    copies: Literal["drop", "keep"] | None = None

    def settings(self, needs: Needs) -> dict[str, Any]:
        """The checksum leaves out the files' names, so the splits that they give are a setting."""
        named = splits_by_name(last_matches(self.path) if self.path else [])
        return self.model_dump(exclude={*Kind.model_fields}) | {"file_splits": named if any(named) else None}

    def checks(self, needs: Needs) -> dict[str, Any]:
        return {"ways": needs.ways, "rows": needs.rows, "dataset": needs.dataset}


class Files:
    """The embeddings of several files, with their rows numbered in one run. Joining them would hold each twice."""

    def __init__(self, paths: list[Path], parts: list[Embeddings], source: Path, similar_names: str | None) -> None:
        self.paths, self.parts, self.width = paths, parts, parts[0].x.shape[1]
        self.columns = parts[0].columns
        for path, part in zip(paths, parts, strict=True):
            if part.x.shape[1] != self.width:
                raise InputError(
                    f"{path} has embeddings of {part.x.shape[1]:,} numbers, and {paths[0]} of {self.width:,}. "
                    "Narrow `path` to the files of one model."
                )
        self.starts = np.cumsum([0, *(len(part.x) for part in parts)])
        self.rows = np.concatenate([part.rows for part in parts])
        vocabulary = Vocabulary()
        codes = np.concatenate([vocabulary.encode(part.labels) for part in parts])
        self.names, places = vocabulary.in_order(similar_names, str(source))
        self.codes = places.astype(np.int64)[codes]

    def file_of(self, index: int) -> Path:
        return self.paths[np.searchsorted(self.starts, index, side="right") - 1]

    def row_of(self, index: int) -> str:
        return f"row {self.rows[index]}" + f" of {self.file_of(index)}" * (len(self.paths) > 1)

    def take(self, indices: np.ndarray) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0].x[indices].astype(np.float32, copy=False)
        x, files = np.empty((len(indices), self.width), np.float32), np.searchsorted(self.starts, indices, "right") - 1
        for file in np.unique(files):
            x[files == file] = self.parts[file].x[indices[files == file] - self.starts[file]]
        return x

    def split_entries(self, file_splits: list[str | None]) -> list[tuple[str, str, str]]:
        """The first row of each class in each split. A column `split` counts before its file's name."""
        entries, lacking = [], []
        for path, part, start, named in zip(self.paths, self.parts, self.starts, file_splits, strict=False):
            if part.splits is None and not named:
                lacking.append(path)
                continue
            words = pa.repeat(named, len(part.x)) if part.splits is None else part.splits
            encoded, codes = words.dictionary_encode(), self.codes[start : start + len(part.x)]
            _, firsts = np.unique(codes * len(encoded.dictionary) + encoded.indices.to_numpy(), return_index=True)
            entries += [
                (f"{path}, row {part.rows[at]}", self.names[codes[at]], words[at].as_py()) for at in np.sort(firsts)
            ]
        if entries and lacking:
            raise InputError(
                f"{lacking[0]} gives no split, and others do. Name it like train, val or test, or narrow `path`."
            )
        return entries


def write_embeddings(out: Path, files: Files, splits: dict[str, str]) -> np.ndarray:
    """Returns the place in `files` of each stored row."""
    names, codes = files.names, files.codes
    sizes = np.bincount(codes).tolist()
    classes = labelled.in_store_order(map(labelled.Class, names, map(splits.__getitem__, names), sizes))
    (out / labelled.COLUMNS_FILE).write_text(json.dumps(files.columns))
    places = {entry.name: place for place, entry in enumerate(classes)}
    order = np.argsort(np.array([places[name] for name in names])[codes], kind="stable")
    with labelled.append_to(out, classes, (files.width,), np.float32) as file:
        for chunk in np.array_split(order, len(order) * files.width // labelled.NUMBERS_PER_CHUNK + 1):
            x = files.take(chunk)
            try:
                labelled.unit_length(x).tofile(file)
            except InputError:
                row = chunk[labelled.unscalable(np.linalg.norm(x, axis=1)).argmax()]
                raise InputError(
                    f"{files.file_of(row)}, row {files.rows[row]} (class '{names[codes[row]]}'): the embedding is all "
                    "zeros, or holds a gap, NaN or infinity. Remove such rows, or compute them again."
                ) from None
    return order


def prepare(
    out: Path,
    *,
    sources: list[Path],
    label: str,
    inputs: list[str] | None,
    decimal: str | None,
    split: Path | None,
    split_seed: int | None,
    ways: labelled.Ways,
    rows: int,
    dataset: str,
    similar_names: str | None = None,
    repeated_classes: str | None = None,
    copies: str | None = None,
    file_splits: list[str | None] | None = None,
) -> None:
    (source,) = sources
    require_memory_for(paths := files_matching(source), source)
    files = Files(paths, [read_embeddings(path, label, inputs, decimal) for path in paths], source, similar_names)
    if split:
        given: dict[str, str] | None = read_split(split, files.names)
    else:
        given = own_split(files.split_entries(file_splits or [None] * len(paths)), repeated_classes)
    splits, notes = class_split(files.names, given, split_seed)
    notes += [note for part in files.parts for note in part.notes][:1]
    order = write_embeddings(out, files, splits)
    files.parts.clear()  # Copies are looked for in the store, and memory need not hold both.
    notes += count_copies_once(out, source, lambda row: files.row_of(order[row]), copies)
    report_notes(out, notes, source)
    report(labelled.LabelledSet(out).classes, ways, rows, dataset, source)
