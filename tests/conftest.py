import os
from pathlib import Path

import pytest
import torch
from checkouts import Checkout
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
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
