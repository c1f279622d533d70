"""A store that trains and validates on one data set's classes, and tests on all those of another: `train_on`."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from metarepro.component import Component
from metarepro.data.stores import labelled
from metarepro.data.stores.class_report import report_notes
from metarepro.data.stores.copies import originals_in
from metarepro.errors import InputError, some
from metarepro.store.notes import read_notes


def prepare(out: Path, *, reader: Component, train_on: Path, **checks: Any) -> None:
    """`reader` makes a store of test classes alone. `train_on` is a finished store, whose test classes are not used."""
    known, source = labelled.LabelledSet(train_on), Path(reader.options["sources"][0])
    reader.build(out, **checks, **({"size": known.x.shape[1]} if known.x.ndim > 2 else {}))
    (aside := out / "tested").mkdir(exist_ok=True)
    for name in ("x.npy", "classes.json"):
        (out / name).replace(aside / name)
    tested = labelled.LabelledSet(aside)
    if tested.x.shape[1:] != known.x.shape[1:]:
        raise InputError(
            f"The embeddings in {source} have {tested.x.shape[1]} numbers, and those of its `train_on` "
            f"{known.x.shape[1]}. Compute both with the same model."
        )
    training = [entry for entry in known.classes if entry.split != "test"]
    first_test = sum(entry.size for entry in training)
    with labelled.append_to(out, training + tested.classes, known.x.shape[1:], known.x.dtype) as file:
        known.x[:first_test].tofile(file)
        tested.x.tofile(file)
    notes = []
    if shared := sorted({entry.name for entry in training} & {entry.name for entry in tested.classes}):
        notes.append(f"{some(shared)} also name classes of `train_on`. If they are the same classes, they are not new.")
    del tested
    shutil.rmtree(aside)
    if reader.options.get("copies") != "keep":
        is_seen = originals_in(labelled.LabelledSet(out)) < first_test
        is_seen[:first_test] = False
        if is_seen.any():
            notes.append(f"Left out {np.count_nonzero(is_seen):,} test examples that are in `train_on` too.")
            labelled.keep_rows(out, ~is_seen)
    report_notes(out, notes, source, earlier=read_notes(out))
