"""Each seed's accuracy on the test episodes, which are the same for every method and seed."""

from pathlib import Path

from metarepro.randomness import stream
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.setup import Setup, assemble, load_params


def run(out: Path, *, setup: Setup, trained: Path, seed: int, tasks: int, device: str) -> None:
    place = use_device(device)
    learner, source = assemble(setup, place)
    recipes = source.sample(stream("test"), tasks, "test")
    scores = task_scores(learner, load_params(trained, seed, place), source, recipes, place)
    labels = {"seed": seed, "metric": source.metric}
    write_scores(out, (labels | {"task": task, "value": score} for task, score in enumerate(scores)))
