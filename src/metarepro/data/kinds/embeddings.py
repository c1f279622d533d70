"""Convert a user's embeddings to a store, at unit length."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np

from metarepro.data.definition import Kind, Needs
from metarepro.data.readers.embedding_files import Embeddings, read_embeddings
from metarepro.data.readers.split_files import assigned, read_split
from metarepro.data.splits import class_split
from metarepro.data.stores import labelled
from metarepro.data.stores.class_report import report, report_notes
from metarepro.data.stores.copies import count_copies_once
from metarepro.errors import InputError
from metarepro.fields import Some, Text


class Entry(Kind):
    store = "embeddings"

    label: Text = "label"
    inputs: Some[Text] | None = None
    decimal: Literal[".", ","] | None = None
    similar_names: Literal["merge", "keep"] | None = None
    copies: Literal["drop", "keep"] | None = None

    def settings(self, needs: Needs) -> dict[str, Any]:
        return self.model_dump(exclude={*Kind.model_fields})

    def checks(self, needs: Needs) -> dict[str, Any]:
        return {"ways": needs.ways, "rows": needs.rows, "dataset": needs.dataset}


def own_split(source: Path, embeddings: Embeddings, names: list[str], codes: np.ndarray) -> dict[str, str] | None:
    if (words := embeddings.splits) is None:
        return None
    encoded = words.dictionary_encode()
    _, firsts = np.unique(codes * len(encoded.dictionary) + encoded.indices.to_numpy(), return_index=True)
    return assigned(
        (f"{source}, row {embeddings.rows[row]}", names[codes[row]], words[row].as_py()) for row in np.sort(firsts)
    )


def write_embeddings(
    out: Path, source: Path, embeddings: Embeddings, names: list[str], codes: np.ndarray, splits: dict[str, str]
) -> np.ndarray:
    """Returns the number by which the user knows each stored row."""
    sizes = np.bincount(codes).tolist()
    classes = labelled.in_store_order(map(labelled.Class, names, map(splits.__getitem__, names), sizes))
    (out / labelled.COLUMNS_FILE).write_text(json.dumps(embeddings.columns))
    places = {entry.name: place for place, entry in enumerate(classes)}
    order = np.argsort(np.array([places[name] for name in names])[codes], kind="stable")
    with labelled.append_to(out, classes, embeddings.x.shape[1:], np.float32) as file:
        for chunk in (order[rows] for rows in labelled.chunks(embeddings.x)):
            x = embeddings.x[chunk].astype(np.float32, copy=False)
            try:
                labelled.unit_length(x).tofile(file)
            except InputError:
                row = chunk[labelled.unscalable(np.linalg.norm(x, axis=1)).argmax()]
                raise InputError(
                    f"{source}, row {embeddings.rows[row]} (class '{names[codes[row]]}'): the embedding is all zeros, "
                    "or holds a gap, NaN or infinity. Remove such rows, or compute them again."
                ) from None
    return embeddings.rows[order]


def prepare(
    out: Path,
    *,
    sources: list[Path],
    label: str,
    inputs: list[str] | None,
    decimal: str | None,
    split: Path | None,
    split_seed: int,
    ways: int,
    rows: int,
    dataset: str,
    similar_names: str | None = None,
    copies: str | None = None,
) -> None:
    (source,) = sources
    embeddings = read_embeddings(source, label, inputs, decimal)
    names, codes = embeddings.classes(source, similar_names)
    given = read_split(split, names) if split else own_split(source, embeddings, names, codes)
    splits, notes = class_split(names, given, split_seed)
    numbers = write_embeddings(out, source, embeddings, names, codes, splits)
    del embeddings  # Copies are looked for in the store, and memory need not hold both.
    notes += count_copies_once(out, source, lambda row: f"row {numbers[row]}", copies)
    report_notes(out, notes, source)
    report(labelled.LabelledSet(out).classes, ways, rows, dataset, source)
