"""Signs that training went wrong: its curves in the report, and a flag on rows that learned nothing."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from checkouts import TINY_LAVA
from own_data import built
from PIL import Image

from metarepro.planning.outputs import REPORT, Outputs
from metarepro.reporting.curves import curves_png, read_curves
from metarepro.reporting.flags import flagged
from metarepro.store.scores import CURVES_FILE, TRIALS_FILE, write_scores


def test_the_report_finds_the_same_curves_before_and_after_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["lava", "ridge"]}}
    before, after = (Outputs(built(config, "lava_sine")).manifests[REPORT]["targets"]["lava_sine"] for _ in range(2))
    curves = read_curves(after["trained"])
    assert before == after and curves.groupby(["method", "seed"])["step"].max().tolist() == [4] * 4
    assert Image.open(io.BytesIO(curves_png(curves, "mse"))).width == 1400
    for run in after["trained"]:
        Path(run["folder"], CURVES_FILE).unlink()
    assert read_curves(after["trained"]).empty


def test_a_seed_shows_the_trial_that_it_kept_even_if_that_diverged(tmp_path):
    rows = [
        {"seed": seed, "trial": trial, "step": 5, "loss": np.inf, "validation": None}
        for seed, trial in np.ndindex(3, 2)
    ]
    write_scores(tmp_path, rows, CURVES_FILE)
    (tmp_path / TRIALS_FILE).write_text(json.dumps({0: 1, 1: 0, 2: 0}))
    labels = {"dataset": "$a^{", "method": "lava", "shots": 5}
    curves = read_curves([{"folder": str(tmp_path), "seeds": [0, 1], "labels": labels}])
    assert curves[["seed", "trial"]].to_numpy().tolist() == [[0, 1], [1, 0]]
    assert curves_png(curves, "mse").startswith(b"\x89PNG")


def notes(values, metric, **more):
    rows = [{"dataset": "a", "shots": 1, "method": method, "metric": metric, "note": "Old."} for method in values]
    scores = [pd.DataFrame({"seed": 0, "task": range(100), "value": value, **more}) for value in values.values()]
    return [row["note"] for row in flagged(rows, scores)]


def test_a_row_is_flagged_unless_it_beats_chance_or_ignoring_the_support_beyond_noise():
    noise = np.tile([-10, 10], 50)
    assert notes({"cavia": 26 + noise, "lava": 28 + noise}, "accuracy", classes="0 1 2 3") == [
        "No better than chance, 25%, beyond noise. | Old.",
        "Old.",
    ]
    errors = {"no_adaptation": 50 + noise, "maml": 49, "lava": 49 + noise}
    assert notes(errors, "mse") == [
        "Old.",
        "No better than no_adaptation, which ignores the support, beyond noise. | Old.",
        "Old.",
    ]
