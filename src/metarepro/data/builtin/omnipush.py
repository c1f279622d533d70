"""Omnipush (Bauza et al. 2019): a push to the object's displacement. A task is an object."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np

from metarepro.data.definition import BuiltIn, Published
from metarepro.data.families.pool import write_standardised
from metarepro.data.readers.archives import Opener, list_files
from metarepro.data.splits import random_split
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError

PUSHES = re.compile(r"(?P<code>\w+)_X_3_not_norm\.npy")

# The benchmark's objects. The folder beside it, plywood, repeats some of them on another surface.
BENCHMARK = "0,1,2_weights"
FOLDER = Published("ftp://omnipush.mit.edu/omnipush/meta-learning_data/", None, "_not_norm.npy", True, BENCHMARK)
DATASETS = {"omnipush": BuiltIn("pool", (FOLDER,), is_split_at_random=True)}


def object_name(code: str) -> str:
    """A code lists an object's sides, two characters each, starting from any of them."""
    return min(code[start:] + code[:start] for start in range(0, len(code), 2))


def read_array(name: PurePosixPath, files: dict[PurePosixPath, Opener]) -> np.ndarray:
    try:
        with files[name]() as file:
            values: np.ndarray = np.load(file, allow_pickle=False)
    except (KeyError, ValueError, EOFError):
        raise InputError(f"Omnipush's {name} is missing or damaged.") from None
    if values.shape[1:] != (3,) or not np.isfinite(values).all():
        raise InputError(f"Omnipush's {name} should hold rows of 3 finite numbers, and has shape {values.shape}.")
    return values


def benchmark_files(source: Path) -> dict[PurePosixPath, Opener]:
    """Under their published names: codes differ in case alone, so the download percent-encodes capitals."""
    files = {unquote(str(name)): opener for name, opener in list_files(source).items()}
    names = [PurePosixPath(name) for name in sorted(files)]
    wanted = [name for name in names if BENCHMARK in name.parts]
    return {name: files[str(name)] for name in wanted or names if "plywood" not in name.parts}


def prepare(out: Path, *, sources: list[Path], split_seed: int) -> None:
    (source,) = sources
    files = benchmark_files(source)
    objects: dict[str, list[np.ndarray]] = {}
    for name in files:
        if match := PUSHES.fullmatch(name.name):
            x, y = (read_array(file, files) for file in (name, name.with_name(name.name.replace("_X_", "_y_"))))
            if len(x) != len(y):
                raise InputError(f"Omnipush's {name} has {len(x)} pushes, for {len(y)} displacements.")
            objects.setdefault(object_name(match["code"]), []).append(np.hstack([x, y]))
    if len(objects) < 10:
        raise InputError(
            f"{source} holds {len(objects)} objects (files like 1a1a1a1a_X_3_not_norm.npy); 10 are needed."
        )
    # 200 and 50 objects, as published. A tenth of the 200 validate.
    splits = random_split(objects, split_seed, val=0.08, test=0.2)
    pushes = min(len(task) for tasks in objects.values() for task in tasks)
    arrays = {
        split: np.stack([task[:pushes] for name in sorted(objects) if splits[name] == split for task in objects[name]])
        for split in SPLITS
    }
    write_standardised(out, arrays, inputs=3)
