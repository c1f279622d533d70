"""Random streams, keyed by purpose and position, so that no draw depends on what ran before it."""

import zlib

import numpy as np


def stream(*key: int | str) -> np.random.Generator:
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in key]
    # NumPy ignores trailing zeros in a seed, so the length keeps (1,) apart from (1, 0).
    return np.random.default_rng([len(words), *words])


def distinct(rng: np.random.Generator, sizes: np.ndarray, count: int) -> np.ndarray:
    """For each n in `sizes`, `count` different integers below n, in random order: (*sizes.shape, count).

    This is Floyd's algorithm, run on all sizes at once. Its cost does not depend on n.
    """
    chosen = np.empty((count, *sizes.shape), dtype=np.int32)
    for position in range(count):
        largest = sizes - count + position
        draw = (rng.random(sizes.shape) * (largest + 1)).astype(np.int32)
        chosen[position] = np.where((chosen[:position] == draw).any(0), largest, draw)
    return rng.permuted(np.moveaxis(chosen, 0, -1), axis=-1)


def draw_classes(rng: np.random.Generator, count: int, available: int, ways: int) -> np.ndarray:
    """(count, ways) places among a split's classes. It is an episode's first draw, so it can be repeated alone."""
    return distinct(rng, np.full(count, available), ways)
