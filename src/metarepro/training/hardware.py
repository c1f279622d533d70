"""The device, and what it can do."""

import os
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import torch

from metarepro.errors import InputError


def use_device(name: str, threads: int = 1) -> torch.device:
    torch.set_num_threads(threads)
    # Adam's moments for dead units decay into denormal numbers, which a CPU handles very slowly.
    torch.set_flush_denormal(True)
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(f"`device` is cuda, but torch {torch.__version__} finds no usable GPU.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device) -> torch.dtype | None:
    """bfloat16 where the hardware multiplies in it natively."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else None


def can_compile(device: torch.device) -> bool:
    compiler = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return bool(shutil.which(compiler) and has_headers and (device.type == "cpu" or find_spec("triton")))
