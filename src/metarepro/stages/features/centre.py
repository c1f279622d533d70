"""Subtract the training classes' mean from embeddings, and scale them to unit length again."""

import numpy as np

from metarepro.data.stores import labelled
from metarepro.runs.features import Centre

ROWS_PER_CHUNK = 8192


def centre(run: Centre) -> None:
    data = labelled.LabelledSet(run.store.folder)
    mean = data.training_mean()
    x = labelled.create(run.folder, data.classes, data.x.shape[1:], np.float32)
    for start in range(0, len(x), ROWS_PER_CHUNK):
        rows = slice(start, start + ROWS_PER_CHUNK)
        x[rows] = labelled.unit_length(data.x[rows] - mean)
