"""`make bench`: time whole training steps (sampling, loss, gradient, optimiser) beside the peers, on one core."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from metarepro.store.job import JOB_ENVIRONMENT

if not os.environ.keys() >= JOB_ENVIRONMENT.keys():
    # The allocator reads these at start-up. The peers get them too.
    os.execve(sys.executable, [sys.executable, *sys.argv], JOB_ENVIRONMENT | os.environ)
if hasattr(os, "sched_setaffinity"):
    # Before JAX is imported, which sizes its thread pool from this.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import numpy as np
import ours
import peer_jax
import peer_torch
import torch

from metarepro.data import labelled
from metarepro.data.episodes import Episodes
from metarepro.training.hardware import fast_precision

ROUNDS, SEEDS, WAYS = 5, 5, 5
PRECISIONS = {"ours": fast_precision(ours.CPU), "ours, float32": None}
PEERS = ["JAX", "JAX with our shortcut", "plain torch"]


def sine_contenders(method):
    """(column, advance, steps in one call). JAX runs with and without stacked seeds, and its better time counts."""
    for column, precision in PRECISIONS.items():
        yield column, ours.sine(method, 10, 300, SEEDS, precision), 300 * SEEDS
    for runs in (1, SEEDS):
        yield "JAX", peer_jax.sine(method, 10, 300, runs), 300 * runs
        if method == "lava":
            yield "JAX with our shortcut", peer_jax.sine(method, 10, 300, runs, shortcut=True), 300 * runs
    yield "plain torch", peer_torch.sine(method, 10, 50), 50


def tasml_contenders(shots, store):
    """One target's fine-tuning, on random embeddings of miniImageNet's size."""
    rng = np.random.default_rng(0)
    rows = {str(n): labelled.unit_length(rng.random((600, 640), dtype=np.float32)) for n in range(100)}
    labelled.write(store, rows, dict(zip(rows, ["train"] * 64 + ["val"] * 16 + ["test"] * 20, strict=True)))
    source = Episodes(store=store, ways=WAYS, shots=shots, queries=15, device=ours.CPU, precision=None)
    bank, target = source.sample(rng, 500, "train"), source.sample(rng, 1, "test")[0, : WAYS * shots]
    weights = rng.dirichlet(np.ones(500))
    for column, precision in PRECISIONS.items():
        yield column, ours.tasml(store, bank, weights, target, shots, 100, precision), 100
    by_class = np.concatenate([part.reshape(500, WAYS, -1) for part in np.split(bank[..., 0], [WAYS * shots], 1)], 2)
    data = (np.array(source.data.x), by_class, weights.astype(np.float32), target[:, 0].reshape(WAYS, shots), shots)
    yield "JAX", peer_jax.tasml(*data, 30), 30
    yield "JAX with our shortcut", peer_jax.tasml(*data, 30, shortcut=True), 30
    yield "plain torch", peer_torch.tasml(*data, 10), 10


def seconds(advance):
    started = time.perf_counter()
    loss = advance()
    assert np.isfinite(loss), "a contender diverged"
    return time.perf_counter() - started


def report(work, contenders):
    """Contenders take turns, so that a slow spell of the machine hits all of them."""
    contenders = list(contenders)
    first_calls = [seconds(advance) for _, advance, _ in contenders]
    rounds = [[seconds(advance) for _, advance, _ in contenders] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    ms = {}
    for (column, _, steps), median in zip(contenders, medians, strict=True):
        ms[column] = min(ms.get(column, np.inf), 1000 * median / steps)
    cells = [f"{ms[column]:.3g}" for column in PRECISIONS] + [f"{first_calls[0] - medians[0]:.0f} s"]
    cells += [f"{ms[peer]:.3g} ({ms[peer] / ms['ours']:.2f}×)" if peer in ms else "" for peer in PEERS]
    print(f"| {work} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=["lava", "cavia", "maml", "tasml"])
    chosen = parser.parse_args().work
    print("Milliseconds a step, for each seed or target; in brackets, the peer's time over ours.")
    print(f"Our wide products are in {PRECISIONS['ours'] or torch.float32}. The target is 2× JAX.\n")
    columns = ["work", *PRECISIONS, "our compile time", *PEERS]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for work in chosen:
        if work != "tasml":
            report(f"{work.upper()}, sine, 10 shots", sine_contenders(work))
            continue
        for shots in (1, 5):
            with tempfile.TemporaryDirectory() as store:
                report(f"TASML, 640-d, {shots}-shot", tasml_contenders(shots, Path(store)))


if __name__ == "__main__":
    main()
