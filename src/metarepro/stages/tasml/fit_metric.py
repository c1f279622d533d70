"""Compute PLDA's metric from the training classes, with the two settings that do best on validation tasks."""

import json
import math
from itertools import product

from metarepro.data.tasks.episodes import Episodes
from metarepro.learners.plda import Plda, Spreads
from metarepro.progress import log
from metarepro.randomness import stream
from metarepro.runs.tasml import FitMetric
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.setup import VALIDATION_FILE, assemble, initial_params, load_params, save_params

# As both grow, the metric tends to the identity.
SHRINKAGES, FLOORS = (0.1, 0.3, 1, 3, 10), (0.3, 1, 3, 10)


def fit_metric(run: FitMetric) -> None:
    place = use_device("cpu")
    learner, source = assemble(run.setup, place)
    assert isinstance(source, Episodes) and run.validation
    data = source.data
    spreads = Spreads(source.table[data.starts[one] :][: data.sizes[one]] for one in source.classes_of("train"))
    held_out = source.sample(stream("validation"), run.validation["tasks"], "val")
    alone = Plda(model=learner.model, loss=learner.loss)
    start = kept = initial_params(alone, 0)
    best, scores = -math.inf, {}
    for shrinkage, floor in product(SHRINKAGES, FLOORS):
        params = start | {"metric": spreads.metric(shrinkage, floor, source.shots)}
        score = float(task_scores(alone, params, source, held_out, place).mean())
        log.info("shrinkage %g, floor %g: validation accuracy %.2f", shrinkage, floor, score)
        if score > best:
            best, kept = score, params
    for seed in run.covers:
        params = kept | (load_params(run.beside.folder_of(seed), seed, place) if run.beside else {})
        scores[seed] = float(task_scores(learner, params, source, held_out, place).mean())
        save_params(run.folder, seed, params)
    (run.folder / VALIDATION_FILE).write_text(json.dumps(scores))
