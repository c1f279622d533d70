"""Pick the candidate settings, and the number of steps, with the best accuracy on validation targets."""

import json
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from metarepro.progress import log
from metarepro.store.scores import CHOICE_FILE, read_scores


def run(out: Path, *, trials: list[Path], descriptions: list[str]) -> None:
    scores = defaultdict(list)
    for candidate, trial in enumerate(trials):
        for row in read_scores(trial):
            scores[candidate, int(row["step"])].append(float(row["value"]))
    means = {choice: fmean(values) for choice, values in scores.items()}
    for (candidate, steps), mean in means.items():
        log.info("%.2f after %d steps with %s", mean, steps, descriptions[candidate])
    candidate, steps = max(means, key=lambda choice: -math.inf if math.isnan(means[choice]) else means[choice])
    choice = {"candidate": candidate, "steps": steps, "description": descriptions[candidate]}
    (out / CHOICE_FILE).write_text(json.dumps(choice))
