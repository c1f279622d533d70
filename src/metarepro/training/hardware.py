"""The device, and what it can do."""

import os
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from metarepro.errors import InputError
from metarepro.progress import log


def gpu_problem() -> str | None:
    """Why torch cannot compute on a GPU here, if it cannot."""
    try:
        # Not is_available(), which hides the reason, and is true for a card that this torch has no kernels for.
        torch.ones(1, device="cuda").sum().item()
    except (AssertionError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        return (
            f"torch {torch.__version__} cannot use one: {reason}\n"
            "Install a build of torch that suits the card and its driver (docs/clusters.md), or set `device: cpu`."
        )
    return None


def use_device(name: str, threads: int = 1) -> torch.device:
    torch.set_num_threads(threads)
    # Adam's moments for dead units decay into denormal numbers, which a CPU handles very slowly.
    torch.set_flush_denormal(True)
    if name == "cpu" or (name == "auto" and not (shutil.which("nvidia-smi") or torch.cuda.is_available())):
        return torch.device("cpu")
    if problem := gpu_problem():
        if name != "auto":
            raise InputError(f"This job should run on a GPU, but {problem}")
        log.warning("Using the CPU and not a GPU, since %s", problem)
        return torch.device("cpu")
    # A rerun gives the same numbers, and float32 means float32.
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
    return torch.device("cuda")


def sent(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """On the device, without waiting for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def fast_precision(device: torch.device) -> torch.dtype | None:
    """bfloat16 where the hardware multiplies in it natively, unless METAREPRO_BFLOAT16 is 0."""
    if (switch := os.environ.get("METAREPRO_BFLOAT16") or "1") not in ("0", "1"):
        raise InputError(f"METAREPRO_BFLOAT16 should be 0 or 1, and is {switch!r}.")
    if switch == "0":
        return None
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else None


def can_compile(device: torch.device) -> bool:
    compiler = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return bool(shutil.which(compiler) and has_headers and (device.type == "cpu" or find_spec("triton")))
