"""TASML's Theorem A.1: excess risk against the number of training tasks N."""

from itertools import product

import torch

from metarepro.randomness import stream
from metarepro.runs.tasml import ExcessRisk
from metarepro.store.scores import write_scores
from metarepro.tasml import clusters
from metarepro.tasml.kernels import task_weights
from metarepro.training.hardware import use_device

GAMMA = 0.5


def excess_risk(run: ExcessRisk) -> None:
    use_device("cpu")
    rows = []
    for seed, size in product(run.covers, run.sizes):
        bank = clusters.draw(stream(seed, "rate bank", size), size)
        tests = clusters.draw(stream(seed, "rate targets"), run.targets)
        # The proof's system is K + Nλ₂I, with λ₂ = N^(−1/2).
        alpha = task_weights("gaussian", GAMMA, size**0.5, bank.signatures(), tests.signatures())
        # The theorem keeps negative weights. On images they are dropped, as in `tasml_clipped`.
        rules = {"tasml": alpha, "tasml_clipped": alpha.clamp(min=0), "unconditional": torch.ones_like(alpha)}
        for method, weights in rules.items():
            labels = {"seed": seed, "method": method, "shots": clusters.SHOTS, "bank": size}
            rows.append(labels | {"metric": "excess_risk", "value": clusters.excess_risk(bank, weights, tests)})
    write_scores(run.folder, rows)
