"""Subtract the training classes' mean from embeddings, and scale them to unit length again."""

from pathlib import Path

import numpy as np

from metarepro.data import labelled

ROWS_PER_CHUNK = 8192


def run(out: Path, *, store: Path) -> None:
    data = labelled.LabelledSet(store)
    mean = data.training_mean()
    x = labelled.create(out, data.classes, data.x.shape[1:], np.float32)
    for start in range(0, len(x), ROWS_PER_CHUNK):
        rows = slice(start, start + ROWS_PER_CHUNK)
        x[rows] = labelled.unit_length(data.x[rows] - mean)
