"""Random data in the product's stores. Its content does not affect the times."""

import numpy as np

from metarepro.data.stores import labelled


def stored(folder, classes):
    splits = ["train"] * (len(classes) - 40) + ["val"] * 20 + ["test"] * 20
    rows = {f"{number:03}": x for number, x in enumerate(classes)}
    folder.mkdir()
    labelled.write(folder, rows, dict(zip(rows, splits, strict=True)))
    return folder


def embeddings(folder, width):
    """As many as miniImageNet has."""
    rng = np.random.default_rng(0)
    return stored(folder, [labelled.unit_length(rng.random((600, width), dtype=np.float32)) for _ in range(100)])


def images(folder, side):
    return stored(folder, np.random.default_rng(0).integers(256, size=(60, 20, side, side, 3), dtype=np.uint8))
