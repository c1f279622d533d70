"""Numbers such as -9999 that stand for a gap, and would be taken for measurements."""

import re
from collections.abc import Collection

import numpy as np

CUSTOMARY = re.compile(r"99(\.9+)?|(9{2,}[6-9]|8{3,}|7{3,})(\.[789]+)?")
INTEGER_LIMITS = {2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1}
# Fill values such as 1e20 and the limits of floats lie this many times beyond all else.
ABSURD = 1e6
HUGE = 1e20
# With fewer distinct values, a lone negative one may be a code like the others.
LEAST_DISTINCT = 20


def is_customary(value: float) -> bool:
    size = abs(value)
    digits = f"{size:.0f}" if float(size).is_integer() else f"{size:.7g}"
    return bool(size >= HUGE or size in INTEGER_LIMITS or CUSTOMARY.fullmatch(digits))


def may_stand_in(value: float) -> bool:
    return is_customary(value) or (value < 0 and float(value).is_integer())


def is_lone_negative(value: float, count: int, rest: np.ndarray) -> bool:
    """As -1 or -200, again and again, well below amounts that are never negative."""
    if not (value < 0 <= rest.min() and count > 1):
        return False
    distinct = np.unique(rest)
    return bool(len(distinct) >= LEAST_DISTINCT and distinct[0] - value > 10 * np.median(np.diff(distinct)))


def stand_ins(values: np.ndarray, measured: Collection[float] = ()) -> list[float]:
    """Those at the ends of the values, the outermost first. A customary one must lie apart from all others."""
    rest, peeled = values[~np.isnan(values)], list[float]()
    # One stand-in would hide another, as -9999 does -8888, so all that may be one are set aside first.
    for end in (np.min, np.max):
        while len(rest) and len(peeled) < 8 and is_customary(value := float(end(rest))):
            peeled.append(value)
            rest = rest[rest != value]
    if not len(rest):
        return []
    low, high = float(rest.min()), float(rest.max())

    def is_apart(value: float) -> bool:
        gap = max(low - value, value - high)
        if abs(value) >= HUGE:
            return gap > ABSURD * (high - low)
        return gap > max(high - low, abs(value) / 10) or value < 0 <= low

    found = list(filter(is_apart, peeled))
    if may_stand_in(low) and low < high and is_lone_negative(low, int((rest == low).sum()), rest[rest != low]):
        found.append(low)
    return [value for value in found if value not in measured]
