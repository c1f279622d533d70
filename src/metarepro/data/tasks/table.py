"""Few-shot regression tasks from a user's table. A recipe has one column, of row numbers."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from metarepro.data.stores.labelled import SPLITS
from metarepro.data.stores.table import STRETCHES_OF_TIME, Table
from metarepro.data.stores.table_windows import Supports
from metarepro.data.tasks.encoder import Encoder
from metarepro.data.tasks.source import TaskSource
from metarepro.randomness import distinct, stream
from metarepro.tensors import Points, Tasks

# These bound the cost of scoring large tasks. Beyond them, a task's error no longer moves.
MOST_QUERIES = 1000
MOST_EPISODES_A_TASK = 50
# Encoding a batch takes about as long as training on it, so a table up to this size is encoded once.
MOST_ENCODED_NUMBERS = 2**25


class TableTasks(TaskSource):
    """A support is drawn at random from a task's rows, and the rest are its queries."""

    metric = "mse"
    in_periods = False

    def __init__(
        self,
        *,
        store: Path,
        fold: int,
        shots: int,
        queries: int,
        device: torch.device,
        precision: torch.dtype | None,
    ) -> None:
        self.table = table = Table(store, fold)
        table.segments.require_episodes(shots, table.task_names, table.source, table.times, self.in_periods)
        self.starts, self.sizes, self.tasks, parts = table.segments
        self.fold, self.parts, self.ends = fold, parts[fold], self.starts + self.sizes
        self.values = torch.from_numpy(table.values).to(device)
        self.encoder = Encoder([*table.inputs, *table.outputs], device)
        self.inputs, self.outputs = self.encoder.width - len(table.outputs), len(table.outputs)
        self.variances = self.encoder.spreads[self.inputs :].square()
        self.support_size, self.query_size = shots, queries
        rows = torch.arange(self.values.shape[1], device=device)
        fits = len(rows) * self.encoder.width <= MOST_ENCODED_NUMBERS
        self.encoded = torch.cat([self.encode(chunk) for chunk in rows.split(2**14)]) if fits else None

    def usable(self, split: str) -> np.ndarray:
        return np.flatnonzero((self.parts == SPLITS.index(split)) & (self.sizes > self.support_size))

    def segment_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        """Queries are drawn with replacement, so that small tasks fill the same shape as large ones."""
        chosen = rng.choice(self.usable(split), count)
        support = distinct(rng, self.sizes[chosen], self.support_size)
        queries = rng.integers(self.sizes[chosen, None] - self.support_size, size=(count, self.query_size))
        for taken in np.sort(support).T:
            queries += queries >= taken[:, None]
        return (self.starts[chosen, None] + np.hstack([support, queries]))[..., None].astype(np.int32)

    def with_all_queries(self, recipe: np.ndarray) -> np.ndarray:
        support = recipe[: self.support_size, 0]
        segment = self.segment_of(support[0])
        size = self.sizes[segment]
        rows = self.starts[segment] + stream(*support).choice(size, min(size, len(support) + MOST_QUERIES), False)
        return np.concatenate([support, rows[~np.isin(rows, support)][:MOST_QUERIES]], dtype=np.int32)[:, None]

    def episodes(self, rng: np.random.Generator, count: int, split: str) -> list[np.ndarray]:
        """About `count`, and as many for each task."""
        segments = self.usable(split)
        repeats = np.clip(count // len(segments), 1, MOST_EPISODES_A_TASK)
        return [
            self.starts[segment] + rng.choice(size, min(size, self.support_size + MOST_QUERIES), replace=False)
            for segment, size in zip(segments.repeat(repeats), self.sizes[segments].repeat(repeats), strict=True)
        ]

    def held_out(self, count: int, split: str) -> list[np.ndarray]:
        """The episodes that every method is scored on, with no query repeated: recipes, in groups of one length."""
        groups = defaultdict(list)
        for rows in self.episodes(stream(split), count, split):
            groups[len(rows)].append(rows)
        return [np.array(group, np.int32)[..., None] for group in groups.values()]

    def units(self, recipes: np.ndarray) -> np.ndarray:
        return np.asarray(self.tasks[self.segment_of(recipes[:, 0, 0])])

    def training_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """With a weight for each, under which tasks count as they do in a score."""
        rows = np.flatnonzero(np.repeat(self.parts == SPLITS.index("train"), self.sizes))
        return rows, 1 / self.sizes[self.segment_of(rows)]

    def held_out_mean(self, split: str) -> np.ndarray:
        """Of each output, less its mean in training, over the segments that any fold holds out as `split`."""
        is_held_out = (self.table.segments.parts == SPLITS.index(split)).any(0)
        means = np.add.reduceat(self.table.values[len(self.table.inputs) :], self.starts, axis=1) / self.sizes
        return np.asarray(means[:, is_held_out].mean(1) - [column.mean for column in self.table.outputs])

    def encode(self, rows: Tensor) -> Tensor:
        return self.encoder.encode(self.values.index_select(1, rows.flatten()).T.unflatten(0, rows.shape).contiguous())

    def points(self, rows: Tensor) -> Points:
        encoded = self.encode(rows) if self.encoded is None else torch.embedding(self.encoded, rows)
        return Points(*encoded.tensor_split([self.inputs], dim=-1))

    def build(self, recipes: Tensor) -> Tasks:
        parts = (tensor.tensor_split([self.support_size], dim=-2) for tensor in self.points(recipes[..., 0]))
        return Tasks(*(Points(*part) for part in zip(*parts, strict=True)))

    def score(self, prediction: Tensor, y: Tensor) -> Tensor:
        """In the user's units."""
        return ((prediction - y).square().mean(-2) * self.variances).mean(-1)


class OrderedTasks(TableTasks):
    """A support is consecutive rows, and is known by its last. Every query has a later time than that row."""

    @cached_property
    def supports(self) -> Supports:
        assert self.table.times is not None
        return self.table.segments.supports(self.table.times, self.support_size, self.fold)

    def usable(self, split: str) -> np.ndarray:
        return np.flatnonzero((self.parts == SPLITS.index(split)) & (self.supports.counts > 0))

    def joined(self, last: np.ndarray, queries: np.ndarray) -> np.ndarray:
        support = last[..., None] + np.arange(1 - self.support_size, 1)
        return np.concatenate([support, queries], axis=-1, dtype=np.int32)


class FirstRowsTasks(OrderedTasks):
    """A held-out task is predicted from its first rows, and any later row may be a query."""

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        chosen = rng.choice(self.usable(split), count)
        last = self.supports.first_ends[chosen]
        if split == "train":
            # With one support for each task, a network would learn the training tasks by heart.
            last = last + rng.integers(self.supports.counts[chosen])
        later = self.supports.ties.first_after(last)
        queries = rng.integers(later[:, None], self.ends[chosen, None], (count, self.query_size))
        return self.joined(last, queries)[..., None]

    def episode(self, last: np.ndarray) -> np.ndarray:
        """With all later rows, or as many as are allowed, spread evenly."""
        (later,), end = self.supports.ties.first_after(last[None]), self.ends[self.segment_of(last)]
        count = min(end - later, MOST_QUERIES)
        return self.joined(last, later + np.arange(count) * (end - later) // count)

    def with_all_queries(self, recipe: np.ndarray) -> np.ndarray:
        return self.episode(recipe[self.support_size - 1, 0])[:, None]

    def episodes(self, rng: np.random.Generator, count: int, split: str) -> list[np.ndarray]:
        """One for each task, which has no other first rows."""
        return list(map(self.episode, self.supports.first_ends[self.usable(split)]))


class WindowTasks(OrderedTasks):
    """A task is a window: a support, and the rows that come next in one period."""

    in_periods = True

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        segments, supports = self.usable(split), self.supports
        chosen = rng.choice(segments, count, p=supports.counts[segments] / supports.counts[segments].sum())
        last = supports.first_ends[chosen] + rng.integers(supports.counts[chosen])
        later = supports.ties.first_after(last)
        # A window that meets the end of its period repeats its queries.
        queries = later[:, None] + np.arange(self.query_size) % (self.ends[chosen] - later)[:, None]
        return self.joined(last, queries)[..., None]

    def with_all_queries(self, recipe: np.ndarray) -> np.ndarray:
        return np.unique(recipe, axis=0)

    def episodes(self, rng: np.random.Generator, count: int, split: str) -> list[np.ndarray]:
        """Windows in which each row is a query once; at most `count` of them, spread evenly."""
        segments, supports = self.usable(split), self.supports
        each = -(-supports.counts[segments] // self.query_size)
        steps = np.arange(each.sum()) - np.repeat(np.cumsum(each) - each, each)
        last = supports.first_ends[segments].repeat(each) + steps * self.query_size
        # A window's queries stop where the next one's begin, so rows of one time stay together.
        later = supports.ties.first_after(last)
        stops = supports.ties.first_after(np.minimum(last + self.query_size, self.ends[segments].repeat(each) - 1))
        stops = np.minimum(stops, later + max(self.query_size, MOST_QUERIES))
        windows = np.flatnonzero(later < stops)
        return [
            self.joined(last[window], np.arange(later[window], stops[window]))
            for window in windows[np.unique(np.arange(count) * len(windows) // count)]
        ]

    def units(self, recipes: np.ndarray) -> np.ndarray:
        """Windows of one task are alike, and so are windows of one time. Few tasks are told apart by time instead."""
        times, segments, first = self.table.times, self.table.segments, recipes[:, 0, 0]
        assert times is not None
        part = self.parts[self.segment_of(first[0])]
        is_short = self.supports.reach_back or segments.has_short_test_period(times)
        if is_short or (self.parts == part).sum() >= STRETCHES_OF_TIME:
            return super().units(recipes)
        begin, end = segments.span(times, part)
        return np.asarray((times[first].astype(np.int64) - begin) * STRETCHES_OF_TIME // (end - begin))

    def training_rows(self) -> tuple[np.ndarray, np.ndarray]:
        rows, _ = super().training_rows()
        return rows, np.ones(len(rows))
