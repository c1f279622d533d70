"""Draw TASML's bank of training tasks, as recipes."""

import numpy as np

from metarepro.randomness import stream
from metarepro.runs.tasml import BANK_FILE, DrawBank
from metarepro.training.hardware import use_device


def draw_bank(run: DrawBank) -> None:
    tasks = run.source.build(device=use_device("cpu"), precision=None)
    np.save(run.folder / BANK_FILE, tasks.sample(stream(run.seed, "bank"), run.size, "train"))
