"""Pick the candidate settings, and the number of steps, with the best accuracy on validation targets."""

import json
import math
from collections import defaultdict
from statistics import fmean

from metarepro.progress import log
from metarepro.runs.tasml import Choose
from metarepro.store.scores import CHOICE_FILE, read_scores


def choose(run: Choose) -> None:
    scores, descriptions = defaultdict(list), run.descriptions
    for candidate, trial in enumerate(run.trials):
        for piece in trial.pieces:
            for row in read_scores(piece.folder):
                if int(row["target"]) in piece.gives:
                    scores[candidate, int(row["step"])].append(float(row["value"]))
    means = {choice: fmean(values) for choice, values in scores.items()}
    for (candidate, steps), mean in means.items():
        log.info("%.2f after %d steps with %s", mean, steps, descriptions[candidate])
    candidate, steps = max(means, key=lambda choice: -math.inf if math.isnan(means[choice]) else means[choice])
    choice = {"candidate": candidate, "steps": steps, "description": descriptions[candidate]}
    (run.folder / CHOICE_FILE).write_text(json.dumps(choice))
