import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from builders import ROOT, forget_code
from checkouts import Checkout
from hypothesis import HealthCheck, settings

from metarepro.store import code

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture
def real_data():
    if not os.environ.get("METAREPRO_TEST_DATA"):
        pytest.skip("METAREPRO_TEST_DATA does not name a folder of real data")
    return Path(os.environ["METAREPRO_TEST_DATA"]).resolve()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "my project")


@pytest.fixture
def source(tmp_path, monkeypatch):
    """An empty working directory, and a copy of the package for keys to be computed from."""
    shutil.copytree(ROOT / "src/metarepro", tmp_path / "metarepro", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(code, "PACKAGE_PARENT", tmp_path)
    monkeypatch.setattr(code, "plugin_folders", [])
    monkeypatch.setattr("sys.path", list(sys.path))
    forget_code()
    yield tmp_path / "metarepro"
    forget_code()
