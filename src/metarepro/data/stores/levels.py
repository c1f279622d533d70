"""The one scale that takes a data set's 12-bit, 16-bit, signed or float pixels to 8 bits."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from metarepro.data.stores.stand_ins import stand_ins

# The values that become black and white.
Levels = Sequence[float]
SIXTEEN_BITS = [0.0, 2.0**16]
LEVELS_FILE = "levels.json"
SAMPLED_PIXELS = 2**21
OUTLYING = 0.001


def sampled(values: np.ndarray, images: int) -> np.ndarray:
    """One image's least and greatest finite value, and then some others."""
    values = values[np.isfinite(values)]
    if not len(values):
        return values
    chosen = np.random.default_rng(0).choice(values, min(len(values), 16 + SAMPLED_PIXELS // images), replace=False)
    return np.r_[values.min(), values.max(), chosen]


def levels_of(samples: list[np.ndarray]) -> Levels:
    """The values' range, but for hot pixels and marks for no data, which would leave the rest black."""
    values = np.concatenate(samples).astype(np.float64)
    typical = np.concatenate([sample[2:] for sample in samples])
    if not len(values):
        return [0.0, 1.0]
    is_unsigned = typical.dtype.kind != "f" and values.min() >= 0
    # Saturated white beside true black is a drawing, and no stand-in.
    if len(rest := typical[~np.isin(typical, marks := stand_ins(values))]) and np.ptp(rest):
        values, typical = values[~np.isin(values, marks)], rest
    low, high = np.quantile(typical, [OUTLYING, 1 - OUTLYING], method="nearest").astype(np.float64)
    if low < high:
        values = values[(2 * low - high <= values) & (values <= 2 * high - low)]
    low, high = float(values.min()), float(values.max())
    # Data that fills most of 16 bits, or is flat, needs no stretching.
    if is_unsigned and high < 2**16 and (high - low >= 2**15 or low == high):
        return SIXTEEN_BITS
    return [low, high if high > low else low + 1]


def eight_bits(values: np.ndarray, levels: Levels) -> np.ndarray:
    """NaN becomes black."""
    low, high = levels
    scaled = (np.clip(values.astype(np.float64), low, high) - low) * (256 / (high - low))
    return np.nan_to_num(scaled).clip(0, 255).astype(np.uint8)


def write_levels(folder: Path, levels: Levels) -> None:
    (folder / LEVELS_FILE).write_text(json.dumps(levels))


def read_levels(folder: Path) -> Levels | None:
    """None if every image had 8 bits."""
    return json.loads((folder / LEVELS_FILE).read_text()) if (folder / LEVELS_FILE).exists() else None
