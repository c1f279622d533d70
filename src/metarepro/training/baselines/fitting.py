"""What a baseline is fitted with: a table's training rows, and validation episodes to choose its settings on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.table import TableTasks
from metarepro.learners.base import Learner
from metarepro.progress import log
from metarepro.randomness import stream
from metarepro.tensors import Params, Points, Tasks
from metarepro.training.selection import unit_means

# Of a pooled model's mean error on the support.
SHARES = torch.linspace(0, 1, 11)


class Fit(NamedTuple):
    """One set of parameters for all seeds, or one for each, and the words for what validation chose."""

    by_seed: list[Params]
    chosen: str = ""


@dataclass
class Fitting:
    """`networks` were trained without adapting. Each has its parameters for every seed."""

    source: TableTasks
    learner: Learner
    networks: list[list[Params]]
    validation_tasks: int

    @cached_property
    def validation(self) -> list[np.ndarray]:
        return self.source.held_out(self.validation_tasks, "val")

    def errors(self, params: Params) -> np.ndarray:
        """The validation error; or several, if a setting has leading axes. Infinite where it is not finite."""

        def scored(tasks: Tasks) -> Tensor:
            prediction = self.learner.predict(self.learner.adapt(params, tasks.support), tasks.query.x)
            return self.source.score(prediction, tasks.query.y).movedim(-1, 0)

        scores = (self.source.map_recipes(scored, recipes) for recipes in self.validation)
        return np.nan_to_num(unit_means(self.source, self.validation, scores)[1].mean(0), nan=np.inf, posinf=np.inf)

    def best(self, options: Mapping[str, Params]) -> Fit:
        errors = {words: float(self.errors(params)) for words, params in options.items()}
        log.info("validation errors: %s", errors)
        chosen = min(errors, key=errors.__getitem__)
        return Fit([options[chosen]], chosen)

    def best_with_share(self, options: Mapping[str, list[Params]]) -> Fit:
        shares = {"share": SHARES[:, None, None, None]}
        errors = np.array([np.mean([self.errors(one | shares) for one in seeds], 0) for seeds in options.values()])
        log.info("validation errors: %s", dict(zip(options, errors.min(1).tolist(), strict=True)))
        option, share = np.unravel_index(errors.argmin(), errors.shape)
        words = list(options)[option]
        by_seed = [params | {"share": SHARES[int(share)].clone()} for params in options[words]]
        return Fit(by_seed, f"{words}, and {SHARES[int(share)]:.1f} of its offset")

    def groups(self, most_groups: int, most_rows: int) -> tuple[Points, Tensor]:
        """Training episodes without repeated rows, in float64 and padded with zeros, and a mask of the real rows."""
        rng = stream("groups")
        episodes = self.source.episodes(rng, most_groups, "train")
        episodes = [episodes[index] for index in rng.permutation(len(episodes))[:most_groups]]
        rows = np.full((len(episodes), min(most_rows, max(map(len, episodes)))), -1)
        for padded, episode in zip(rows, episodes, strict=True):
            padded[: len(episode)] = rng.permutation(episode)[:most_rows]
        mask = torch.from_numpy(rows >= 0)
        points = self.source.points(torch.from_numpy(rows.clip(0)))
        return Points(*(tensor.double() * mask[..., None] for tensor in points)), mask
