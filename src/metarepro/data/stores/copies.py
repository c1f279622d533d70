"""Copies of an example in a labelled store. Left in, a query's copy can be in its support, or be trained on."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from metarepro.data.stores import labelled
from metarepro.errors import InputError, some

# Embeddings this close, as a share of their spread, differ by rounding alone, even to half precision.
TOLERANCE = 1e-3
# Narrower ones come that close by chance, so they must be equal.
LEAST_WIDTH = 8
ROUNDING = 1e-6
SKETCH_WIDTH = 8


def first_equal(keys: np.ndarray) -> np.ndarray:
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


def image_originals(x: np.ndarray) -> np.ndarray:
    """For each image, the first one with its pixels."""
    return first_equal(np.array([hashlib.sha256(image).digest() for image in x]))


def close_pairs(points: np.ndarray, radius: float) -> np.ndarray:
    """(pairs, 2): enough of the pairs within `radius` to link all that are."""
    from scipy.spatial import KDTree  # Planning imports this file, and need not wait for SciPy.

    # One point stands for each small cell, or a heap of copies would give the square of its size in pairs.
    mixer = np.random.default_rng(0).integers(2**62, size=points.shape[1])
    cells = (np.rint(points[rows] * (20 / radius)).astype(np.int64) @ mixer for rows in labelled.chunks(points))
    firsts = first_equal(np.concatenate(list(cells)))
    is_first = firsts == np.arange(len(points))
    leaders, others = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    tree = KDTree(points[leaders], balanced_tree=False)
    # Asking who has a neighbour, in the tree's own order, is many times faster than asking all points for pairs.
    leaders = leaders[tree.indices]
    gaps = [tree.query(points[leaders[rows]], [2], distance_upper_bound=radius)[0] for rows in labelled.chunks(points)]
    leaders = leaders[np.isfinite(np.concatenate(gaps)[:, 0])]
    near = KDTree(points[leaders]).query_pairs(radius, output_type="ndarray")
    return np.concatenate([leaders[near], np.c_[firsts[others], others]])


def embedding_originals(x: np.ndarray) -> np.ndarray:
    """For each embedding, which has unit length, the first one that is the same but for rounding."""
    from scipy.sparse import coo_array, csgraph

    # A random projection keeps distances to within a factor of two, and is narrow enough to search.
    directions = np.random.default_rng(0).normal(0, SKETCH_WIDTH**-0.5, (x.shape[1], SKETCH_WIDTH))
    sketches = x @ directions.astype(x.dtype)
    spread = np.sqrt(max(0, 1 - np.square(x[:: len(x) // 10_000 + 1].mean(0, dtype=np.float64)).sum()))
    tolerance = max(TOLERANCE * spread, ROUNDING) if x.shape[1] >= LEAST_WIDTH else 0
    pairs = close_pairs(sketches, 2 * tolerance + ROUNDING)
    parts = np.array_split(pairs, len(pairs) * x.shape[1] // labelled.NUMBERS_PER_CHUNK + 1)
    same = np.concatenate([part[np.linalg.norm(x[part[:, 0]] - x[part[:, 1]], axis=1) <= tolerance] for part in parts])
    links = coo_array((np.ones(len(same), bool), tuple(same.T)), shape=(len(x), len(x)))
    return first_equal(csgraph.connected_components(links, directed=False)[1])


def originals_in(store: labelled.LabelledSet) -> np.ndarray:
    return (embedding_originals if store.x.ndim == 2 else image_originals)(np.asarray(store.x))


def has_copies(store: labelled.LabelledSet) -> bool:
    return bool((originals_in(store) != np.arange(len(store.x))).any())


def count_copies_once(folder: Path, source: Path, name_of: Callable[[int], str], copies: str | None) -> list[str]:
    """Takes them out of the store, and returns notes on that. `name_of` says how the user knows a stored row."""
    store = labelled.LabelledSet(folder)
    classes, originals = store.classes, originals_in(store)
    labels = np.repeat(np.arange(len(classes)), store.sizes)
    del store  # Its map would count towards memory beside that of `keep_rows`.
    is_copy = originals != np.arange(len(originals))
    if not is_copy.any():
        return []

    def example(rows: np.ndarray) -> str:
        row = int(rows.argmax())
        return " and ".join(f"{name_of(one)} (class '{classes[labels[one]].name}')" for one in (originals[row], row))

    def counted(rows: np.ndarray) -> str:
        return f"{rows.sum():,} of {len(rows):,} examples"

    if copies == "keep":
        return [f"Kept {counted(is_copy)} that equal another, such as {example(is_copy)}. Copies inflate accuracy."]
    is_relabelled = labels != labels[originals]
    is_disputed = np.isin(originals, originals[is_relabelled])
    if is_relabelled.any() and not copies:
        raise InputError(
            f"In {source}, {example(is_relabelled)} are the same example under two labels. This affects "
            f"{counted(is_disputed)}. Correct the labels, or set `copies` to drop to leave such examples out. "
            "If different examples can be equal in this data, set it to keep."
        )
    if is_disputed.all():
        raise InputError(f"In {source}, every example is under two labels, such as {example(is_relabelled)}. Fix them.")
    notes, kept = [], ~is_copy & ~is_disputed
    if (is_spare := is_copy & ~is_disputed).any():
        notes.append(f"Copies count once, such as {example(is_spare)}: left out {counted(is_spare)}.")
    if is_disputed.any():
        notes.append(f"Left out {counted(is_disputed)} that are under two labels, such as {example(is_relabelled)}.")
    if emptied := [classes[label].name for label in np.setdiff1d(labels, labels[kept])]:
        notes.append(f"That leaves nothing of {some(emptied)}.")
    labelled.keep_rows(folder, kept)
    return notes
