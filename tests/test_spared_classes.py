"""Of the stores that the first revision of the image and embedding readers wrote, only faulty ones are made again."""

from pathlib import Path

import numpy as np
import pytest
from builders import image_bytes, write_files
from checkouts import TINY_TASML
from own_data import built, planned
from PIL import Image

from metarepro.data.kinds import embeddings, images
from metarepro.data.splits import random_split
from metarepro.data.stores import labelled
from metarepro.store.revisions import REVISIONS

NAMES = [f"c{n}" for n in range(12)]


def remade(monkeypatch, reader, names, copied_to=None, files=None):
    """The stages that run again, after revision 1 stored these classes and all that follows was trained."""
    rng, kind = np.random.default_rng(0), reader.__name__.rpartition(".")[2]
    if reader is images:
        rows = {name: rng.integers(256, size=(4, 8, 8, 3), dtype=np.uint8) for name in names}
    else:
        rows = {name: labelled.unit_length(rng.normal(size=(4, 8)).astype("f4")) for name in names}
    if copied_to:
        rows[copied_to][1] = rows[names[0]][0]
    write_files(Path("data"), {"a/0.png": image_bytes(), "b/0.png": image_bytes()} | (files or {}))
    tasml = TINY_TASML | {"methods": ["ls"], "ways": 2, "shots": [1], "queries": 1}
    config = {"datasets": {"mine": {"kind": kind, "path": "data"}}, "tasml": tasml}
    config["features"] = {"width": 2, "epochs": 1}
    with monkeypatch.context() as before:
        before.setitem(REVISIONS, kind, 1)
        before.setattr(reader, "prepare", lambda out, **_: labelled.write(out, rows, random_split(names, 0)))
        built(config, "tasml_accuracy")
    return {run.stage for run in planned(config).work_for(["tasml_accuracy"])}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("reader", "names"),
    [
        (embeddings, NAMES),
        (images, NAMES),
        (images, [f"{alphabet}/character{n}" for alphabet in ("Greek", "Latin") for n in range(6)]),
    ],
)
def test_clean_data_keeps_its_runs(monkeypatch, reader, names):
    assert not remade(monkeypatch, reader, names)


@pytest.mark.parametrize(
    ("reader", "names", "copied_to"),
    [
        (embeddings, NAMES, "c0"),
        (embeddings, NAMES, "c1"),
        (embeddings, [*NAMES, "C3"], None),
        (images, NAMES, "c0"),
        (images, [*NAMES, "C3"], None),
        (images, [f"seg_{top}/seg_{top}/c{n}" for top in ("train", "test") for n in range(6)], None),
        (images, [f"{('base', 'val', 'novel')[n % 3]}/c{n}" for n in range(12)], None),
    ],
)
def test_leaky_data_is_read_and_trained_on_again(monkeypatch, reader, names, copied_to):
    assert {"prepare", "pretrain", "adapt"} <= remade(monkeypatch, reader, names, copied_to)


def ramp(top, dtype):
    return Image.fromarray(np.linspace(0, top, 64).reshape(8, 8).astype(dtype))


@pytest.mark.parametrize(
    ("files", "is_misread"),
    [
        ({"a/1.png": image_bytes(ramp(65535, "u2")), "a/1.xml": b"x"}, False),
        ({"a/1.png": image_bytes(ramp(4095, "u2"))}, True),
        ({"a/1.tif": image_bytes(ramp(1, "f4"), "TIFF")}, True),
        ({"a/1.avif": image_bytes(ramp(255, "u1"), "AVIF")}, True),
        ({"c/1.heic": b"x"}, True),
    ],
)
def test_images_that_were_misread_or_lost_are_read_again(monkeypatch, files, is_misread):
    assert ("prepare" in remade(monkeypatch, images, NAMES, files=files)) == is_misread
