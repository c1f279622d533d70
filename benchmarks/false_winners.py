"""How often the report names a winner beyond noise: on data where none is better, and where one is.

python benchmarks/false_winners.py [DATA_SETS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from metarepro.component import Component
from metarepro.data.stores import labelled
from metarepro.evidence.intervals import episode_interval
from metarepro.evidence.leads import TaskScores, differences, lead
from metarepro.randomness import draw_classes, stream
from metarepro.registry import CENTROID, LEARNERS, MLP, SQUARED_ERROR
from metarepro.training.evaluation import task_scores
from metarepro.training.setup import assemble

CPU, WAYS, SHOTS, EXAMPLES, WIDTH = torch.device("cpu"), 5, 5, 25, 16


def row(values, metric, classes=None, seeds=0, tasks=None):
    scores = pd.DataFrame({"seed": seeds, "task": range(len(values)) if tasks is None else tasks, "value": values})
    if classes is not None:
        scores["classes"] = [" ".join(map(str, own)) for own in classes.tolist()]
    return pd.Series({"metric": metric, "scores": TaskScores(scores)})


def noise_embeddings(rng, classes, episodes):
    """The ridge head and the centroid, on classes that differ by nothing."""
    rows = {f"{split}{n:02}": rng.normal(size=(EXAMPLES, WIDTH)) for split in labelled.SPLITS for n in range(classes)}
    with tempfile.TemporaryDirectory() as folder:
        unit = {name: labelled.unit_length(x.astype(np.float32)) for name, x in rows.items()}
        labelled.write(Path(folder), unit, {name: name[:-2] for name in rows})
        tasks = {"store": Path(folder), "ways": WAYS, "shots": SHOTS, "queries": EXAMPLES - SHOTS}
        setup = {"source": Component("metarepro.data.tasks.episodes", "Episodes", tasks), "loss": SQUARED_ERROR}
        setup["model"] = MLP.with_options(width=0, depth=0)
        learners = [assemble(setup | {"learner": rule}, CPU) for rule in (LEARNERS["ridge"], CENTROID)]
        (source := learners[0][1]).points_per_chunk = 2**15
        recipes = source.sample(rng, episodes, "test")
        drawn = recipes[:, : WAYS * SHOTS : SHOTS, 0] // EXAMPLES
        return [row(task_scores(learner, {}, source, recipes, CPU), "accuracy", drawn) for learner, _ in learners]


def noise_table(rng, tasks, seeds):
    """Two lines fitted to each task's support, on inputs that are equally useless. Tasks differ in their spread, and
    each seed of a method adds a bias of its own.
    """
    y = rng.normal(size=(tasks, 40)) * rng.lognormal(0, 0.5, (tasks, 1))
    rows = []
    for x in rng.normal(size=(2, tasks, 40)):
        slope = (x * y)[:, :10].sum(1, keepdims=True) / (1 + np.square(x[:, :10]).sum(1, keepdims=True))
        biases = rng.normal(0, 0.3 * (seeds > 1), (seeds, 1, 1))
        errors = np.square(slope * x + biases - y)[..., 10:].mean(-1)
        rows.append(row(errors.ravel(), "mse", None, *np.indices(errors.shape).reshape(2, -1)))
    return rows


def true_lead(rng, classes, episodes, between_classes=3, between_episodes=3):
    """Two points on average. An episode's lead is the mean of its classes', plus noise of its own."""
    leads, drawn = rng.normal(2, between_classes, classes), draw_classes(rng, episodes, classes, WAYS)
    values = leads[drawn].mean(1) + rng.normal(0, between_episodes, episodes)
    return [row(one, "accuracy", drawn) for one in (values, np.zeros(episodes))]


def rates(draw, sets, *sizes):
    """The share of data sets in which the first wins, either wins, and either would by the interval over episodes."""
    found = []
    for number in range(sets):
        first, second = draw(stream("false winners", number, *sizes), *sizes)
        margin = lead(first, second)
        usual = episode_interval(differences(first["scores"].frame, second["scores"].frame))
        found.append([margin.low > 0, abs(margin.mean) > margin.ci95, abs(margin.mean) > usual])
    return np.mean(found, 0)


if __name__ == "__main__":
    torch.set_num_threads(1)
    sets = int(sys.argv[1]) if sys.argv[1:] else 1000
    for sizes in [(6, 100), (6, 1000), (20, 100), (20, 1000)]:
        _, ours, usual = rates(noise_embeddings, sets, *sizes)
        print(f"noise, {sizes[0]} classes, {sizes[1]} episodes: {ours:.1%} false winners; over episodes {usual:.1%}")
    for sizes in [(8, 1), (20, 1), (20, 5), (100, 3)]:
        print(
            f"noise table, {sizes[0]} tasks, {sizes[1]} seeds: {rates(noise_table, sets, *sizes)[1]:.1%} false winners"
        )
    for spreads in [(3, 0), (3, 1), (3, 3), (3, 5), (2, 3)]:
        found = rates(true_lead, sets, 20, 1000, *spreads)[0]
        print(
            f"true lead, varying by {spreads[0]} between classes and {spreads[1]} between episodes: {found:.1%} found"
        )
