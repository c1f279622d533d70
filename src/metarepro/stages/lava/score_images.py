"""A seed's accuracy on the test or validation episodes, which are the same for every method and seed."""

from metarepro.randomness import stream
from metarepro.runs.lava import ScoreImages
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.setup import assemble, load_params


def score_images(run: ScoreImages) -> None:
    place, (seed,) = use_device(run.device), run.covers
    learner, source = assemble(run.trained.setup, place)
    recipes = source.sample(stream(run.split), run.tasks, run.split)
    scores = task_scores(learner, load_params(run.trained.folder_of(seed), seed, place), source, recipes, place)
    labels = {"seed": seed, "metric": source.metric}
    write_scores(run.folder, (labels | {"task": task, "value": score} for task, score in enumerate(scores)))
