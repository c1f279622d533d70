"""Where a support may end in a table with an order, and which rows come strictly later."""

import numpy as np

from metarepro.data.splits import TEST, VAL


class Ties:
    """The runs of rows that share a time, within segments that begin at `starts`."""

    def __init__(self, times: np.ndarray, starts: np.ndarray) -> None:
        is_like_previous = np.r_[False, times[1:] == times[:-1], False]
        is_like_previous[starts] = False
        # Each run's first row, then its last.
        self.edges = np.flatnonzero(np.diff(is_like_previous))

    def first_at(self, rows: np.ndarray) -> np.ndarray:
        """The first row with the time of each of `rows`."""
        found, places = rows.copy(), np.searchsorted(self.edges, rows)
        found[places % 2 == 1] = self.edges[places[places % 2 == 1] - 1]
        return found

    def first_after(self, rows: np.ndarray) -> np.ndarray:
        """The first row with a later time, or else the end of the segment."""
        found, places = rows.copy(), np.searchsorted(self.edges, rows, side="right")
        found[places % 2 == 1] = self.edges[places[places % 2 == 1]]
        return found + 1


class Supports:
    """For each segment, `counts` supports have a later row in it. They end at `first_ends` and the rows that follow.

    A support lies within its segment, unless a held-out period is too short for that in every task. Then held-out
    supports reach back to the task's rows before the period. Their queries never do.
    """

    def __init__(
        self, times: np.ndarray, starts: np.ndarray, sizes: np.ndarray, tasks: np.ndarray, parts: np.ndarray, shots: int
    ) -> None:
        self.ties = Ties(times, starts)
        last_times = self.ties.first_at(starts + sizes - 1)
        self.first_ends = starts + shots - 1
        self.reach_back = not all((self.first_ends < last_times)[parts == part].any() for part in (VAL, TEST))
        if self.reach_back:
            self.first_ends = np.maximum(starts[np.searchsorted(tasks, tasks)] + shots, starts) - 1
        self.counts = np.maximum(last_times - self.first_ends, 0)
