"""Sharing one machine's GPUs among the jobs that run on it."""

import os
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import IO

from metarepro.errors import InputError
from metarepro.store.locks import locked

LOCKS = Path(".snakemake/gpus")


def visible_cards() -> list[str]:
    """In the form that CUDA_VISIBLE_DEVICES takes."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        try:
            listed = subprocess.check_output(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], text=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise InputError(f"The gpu profile needs a GPU, and nvidia-smi lists none: {error}") from None
    if not (cards := listed.replace(",", " ").split()):
        raise InputError("The gpu profile needs a GPU, and CUDA_VISIBLE_DEVICES is empty.")
    return cards


@cache
def gpu_problem() -> str | None:
    """As training will find it. Asked of another process, since planning imports no torch."""
    check = "from metarepro.training.hardware import gpu_problem; print(gpu_problem() or '')"
    reply = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    return f"torch fails: {reply.stderr}" if reply.returncode else reply.stdout.strip() or None


def torch_has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) and not gpu_problem()


def fallback_notice() -> list[str]:
    """For `device: auto` on a machine with a GPU that will stay idle."""
    is_idle = shutil.which("nvidia-smi") and gpu_problem()
    return [f"Training will use the CPU and not a GPU, since {gpu_problem()}"] if is_idle else []


def take_card(slots: list[str]) -> IO[bytes]:
    """Makes the card of the first free slot the only one that this process sees, while the result is kept."""
    while True:
        for index, card in enumerate(slots):
            if lock := locked(LOCKS / f"{index}.lock", wait=False):
                os.environ["CUDA_VISIBLE_DEVICES"] = card
                return lock
        # Only another workflow in this folder can have taken them all.
        time.sleep(1)
