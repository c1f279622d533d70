"""`make bench`: time training steps beside the peers, and whole jobs, on one core or on a GPU."""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from functools import cache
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
import torch

from metarepro.training.hardware import use_device

OURS = ["float32", "bfloat16"]
COLUMNS = [
    "work",
    "best peer ÷ ours, float32",
    "the same, bfloat16",
    "share of peak",
    "ours (ms)",
    "peers (ms)",
    "compiling",
]


def seconds(advance):
    # On one core, its own time is the same measure, less whatever else the machine did.
    clock = time.process_time if ARGUMENTS.device == "cpu" else time.perf_counter
    started = clock()
    loss = advance()
    assert np.isfinite(loss), "a contender diverged"
    return clock() - started


@cache
def peak():
    """Operations a second in a large float32 product: the most that torch gets from the device."""
    side = 1024 if ARGUMENTS.device == "cpu" else 8192
    x = torch.randn(side, side, device=ARGUMENTS.device)
    return 2 * side**3 / min(seconds(lambda: (x @ x)[0, 0].item()) for _ in range(10))


def race(contenders):
    """Contenders take turns, so that a slow spell of the machine hits all of them. The first is ours, in float32."""
    contenders, started = list(contenders), time.perf_counter()
    seconds(contenders[0][1])
    first_call = time.perf_counter() - started
    for _, advance, _ in contenders[1:]:
        advance()
    rounds = [[seconds(advance) for _, advance, _ in contenders] for _ in range(ARGUMENTS.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    ms = {}
    for (column, _, count), median in zip(contenders, medians, strict=True):
        ms[column] = min(ms.get(column, np.inf), 1000 * median / count)
    own = {column: ms.pop(column) for column in OURS if column in ms}
    ratios = [f"{min(ms.values()) / own[column]:.2f}×" if ms and column in own else "" for column in OURS]
    share = contenders[0][1].operations() / (own["float32"] / 1000) / peak()
    peers = "; ".join(f"{peer} {shown(value)}" for peer, value in ms.items())
    return [*ratios, f"{share:.0%}", " / ".join(map(shown, own.values())), peers, f"{first_call - medians[0]:.0f} s"]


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
    print(f"Times are for one step of one seed or target. The float32 peak is {peak() / 1e9:,.0f} GFLOP/s.\n")
    print_header(COLUMNS)
    report(steps.rows(), lambda row, scratch: race(row(device, scratch)))
    if device.type == "cpu":
        import jobs

        print()
        print_header(["job", "ours"])
        report(jobs.rows(), lambda row, scratch: [row(scratch)])


if __name__ == "__main__":
    main()
