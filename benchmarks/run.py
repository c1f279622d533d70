"""`make bench`: time training steps beside the peers, and whole jobs, on one core or on a GPU."""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from metarepro.jobs.runner import JOB_ENVIRONMENT

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="?", default="", help="a regular expression; only rows that match it run")
parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="on cuda, only training steps are timed")
parser.add_argument("--profile", action="store_true", help="in place of times, where our steps spend theirs on a CPU")
parser.add_argument("--rounds", type=int, default=5)
ARGUMENTS = parser.parse_args()

if not os.environ.keys() >= JOB_ENVIRONMENT.keys():
    # The allocator reads these at start-up. The peers get them too.
    os.execve(sys.executable, [sys.executable, *sys.argv], JOB_ENVIRONMENT | os.environ)
os.environ |= {"JAX_PLATFORMS": ARGUMENTS.device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TQDM_DISABLE": "1"}
if ARGUMENTS.profile:
    # Otherwise the compiled step calls its kernels past the profiler.
    os.environ["TORCHINDUCTOR_CPP_ENABLE_KERNEL_PROFILE"] = "1"
if ARGUMENTS.device == "cpu" and hasattr(os, "sched_setaffinity"):
    # Before JAX is imported, which sizes its thread pool from this.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import numpy as np
import shares
import steps

from metarepro.training.hardware import fast_precision, use_device

OURS = ["ours, float32", "ours, not compiled"]
COLUMNS = ["work", "ours", "ours otherwise", "compiling", "peers"]


def seconds(advance):
    started = time.perf_counter()
    loss = advance()
    assert np.isfinite(loss), "a contender diverged"
    return time.perf_counter() - started


def race(contenders):
    """Contenders take turns, so that a slow spell of the machine hits all of them."""
    contenders = list(contenders)
    first_calls = [seconds(advance) for _, advance, _ in contenders]
    rounds = [[seconds(advance) for _, advance, _ in contenders] for _ in range(ARGUMENTS.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    ms = {}
    for (column, _, count), median in zip(contenders, medians, strict=True):
        ms[column] = min(ms.get(column, np.inf), 1000 * median / count)
    best = ms.pop("ours")
    otherwise = [f"{column.removeprefix('ours, ')} {shown(ms.pop(column))}" for column in OURS if column in ms]
    peers = [f"{peer} {shown(value)} ({value / best:.2f}×)" for peer, value in ms.items()]
    return [f"{shown(best)} ms", *(otherwise or [""]), f"{first_calls[0] - medians[0]:.0f} s", "; ".join(peers)]


def shown(value):
    return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def print_header(columns):
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def report(rows, measure):
    for label, row in rows:
        if re.search(ARGUMENTS.rows, label):
            with tempfile.TemporaryDirectory() as scratch:
                print(f"| {' | '.join([label, *measure(row, Path(scratch))])} |", flush=True)


def main():
    device = use_device(ARGUMENTS.device)
    if ARGUMENTS.profile:
        print_header(["work", *shares.KINDS])
        report(steps.rows(), lambda row, scratch: shares.of(next(row(device, scratch))[1]))
        return
    print("Steps are in milliseconds for each seed or target; in brackets, the peer's time over ours.")
    print(f"Our wide products are in {fast_precision(device) or 'float32'}.\n")
    print_header(COLUMNS)
    report(steps.rows(), lambda row, scratch: race(row(device, scratch)))
    if device.type == "cpu":
        import jobs

        report(jobs.rows(), lambda row, scratch: [row(scratch), "", "", ""])


if __name__ == "__main__":
    main()
