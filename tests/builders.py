"""Small learners, tasks and data sets for the tests."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from metarepro.component import Component
from metarepro.data.stores import labelled
from metarepro.networks.losses import SquaredError
from metarepro.networks.mlp import mlp
from metarepro.registry import FAMILIES, GP, LEARNERS, SQUARED_ERROR
from metarepro.store import code
from metarepro.store.runs import Piece
from metarepro.tensors import Points, Tasks
from metarepro.training.hardware import can_compile

ROOT = Path(__file__).parents[1]
CPU = torch.device("cpu")
ON_NUMBERS = LEARNERS | {"gp": GP}
needs_compiler = pytest.mark.skipif(not can_compile(CPU), reason="no C++ compiler")


def small_learner(name, inputs=2, outputs=2, context=3, **options):
    """A learner and its float64 parameters, nudged so that none starts at a special value such as zero."""
    component = ON_NUMBERS[name].with_options(**options)
    size = context if component.options.get("part") == "context" else 0
    learner = component.build(
        model=mlp(inputs, outputs, width=8, depth=2, context=size, precision=None), loss=SquaredError()
    )
    generator = torch.Generator().manual_seed(0)
    start = learner.init(generator)
    return learner, {k: v.double() + 0.01 * torch.randn(v.shape, generator=generator) for k, v in start.items()}


def random_tasks(tasks=3, shots=4, queries=5, inputs=2, outputs=2, seed=0):
    generator = torch.Generator().manual_seed(seed)

    def points(count):
        return Points(
            *(torch.randn(tasks, count, n, generator=generator, dtype=torch.float64) for n in (inputs, outputs))
        )

    return Tasks(points(shots), points(queries))


def noise_for(learner, params, tasks):
    count, queries = tasks.query.x.shape[:2]
    return torch.randn(count, learner.noise_size(params, queries), generator=torch.Generator().manual_seed(1)).double()


def sine_setup(name, width=64, **options):
    tasks = {"family": FAMILIES["sine"].component, "shots": 10, "queries": 50}
    return {
        "source": Component("metarepro.data.tasks.regression", "RegressionTasks", tasks),
        "model": Component("metarepro.networks.mlp", "mlp", {"width": width, "depth": 3, "context": 2}),
        "learner": ON_NUMBERS[name].with_options(**options),
        "loss": SQUARED_ERROR,
    }


def clustered_embeddings(classes, width=32, size=24, seed=0):
    """Rows for each of `classes` classes of unequal size, which overlap enough to be confused."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(classes, width))
    return [
        np.abs(centre + 1.2 * rng.normal(size=(size + n % 3, width))).astype(np.float32)
        for n, centre in enumerate(centres)
    ]


def embedding_store(folder, width=32):
    rows = {f"class{n}": labelled.unit_length(x) for n, x in enumerate(clustered_embeddings(24, width))}
    labelled.write(folder, rows, dict(zip(rows, ["train"] * 12 + ["val"] * 6 + ["test"] * 6, strict=True)))
    return folder


def episodes_setup(store, shots=2, queries=4):
    episodes = {"store": store, "ways": 5, "shots": shots, "queries": queries}
    return {
        "source": Component("metarepro.data.tasks.episodes", "Episodes", episodes),
        "model": Component("metarepro.networks.residual", "ResidualModel"),
        "learner": LEARNERS["ridge"],
        "loss": SQUARED_ERROR,
    }


def image_bytes(image=None, format="PNG", **options):
    content = io.BytesIO()
    (image or Image.new("RGB", (12, 10), "red")).save(content, format, **options)
    return content.getvalue()


def noise_image(*seed):
    """Unlike any other, so that it is not left out as a copy."""
    return image_bytes(Image.fromarray(np.random.default_rng(seed).integers(256, size=(10, 12, 3), dtype=np.uint8)))


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def image_store(folder, side=16):
    """Classes that differ by a coarse pattern under noise."""
    rng = np.random.default_rng(0)
    patterns = rng.integers(60, 200, (18, 1, side // 4, side // 4, 3)).repeat(4, 2).repeat(4, 3)
    images = (patterns + rng.integers(-50, 50, (18, 8, side, side, 3))).astype(np.uint8)
    rows = {f"class{n}": x for n, x in enumerate(images)}
    labelled.write(folder, rows, dict(zip(rows, ["train"] * 8 + ["val"] * 5 + ["test"] * 5, strict=True)))
    return folder


def images_setup(store, name, filters=4, context=6, query_statistics=False, **options):
    network = {"filters": filters, "context": context, "query_statistics": query_statistics}
    return {
        "source": Component(
            "metarepro.data.tasks.episodes", "Episodes", {"store": store, "ways": 3, "shots": 2, "queries": 2}
        ),
        "model": Component("metarepro.learners.on_images", "OnImages", network),
        "learner": LEARNERS[name].with_options(**options),
        "loss": Component("metarepro.networks.losses", "CrossEntropy"),
    }


def at(run, folder):
    """The run, with all its items in `folder`, for calling a stage without a store."""
    folder.mkdir(exist_ok=True)
    run.pieces[:] = [Piece(str(folder), run.covers, run.covers)]
    return run


def forget_code():
    """A process reads each source file once, and a test may have edited one."""
    for reading in (code.inspect, code.closure, code.edited):
        reading.cache_clear()


def put_on_path(folder, monkeypatch, programs):
    """Shell scripts, by name, that stand in for programs."""
    write_files(folder / "bin", {name: f"#!/bin/sh\n{text}\n".encode() for name, text in programs.items()})
    for name in programs:
        (folder / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"))
