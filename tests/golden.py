"""Small results of every stage and component, by key. Equal keys must give equal numbers.

`make release` runs this file. It adds the results of new keys to golden.json, and never changes those of a known one.
"""

import json
import sys
import tempfile
from contextlib import ExitStack, chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import servers
from builders import write_files
from checkouts import TINY_IMAGES, TINY_LAVA, TINY_TASML
from own_data import SHOPS, faces, planned, shops, write_birds
from PIL import Image
from safetensors.numpy import load_file

from metarepro.data.builtin import cifar_fs
from metarepro.jobs.making import finish
from metarepro.planning.plan import in_order
from metarepro.registry import FAMILIES, LEARNERS
from metarepro.store.records import outputs_in

GOLDEN = Path(__file__).with_name("golden.json")
# Processors round differently.
TOLERANCE = 2e-4
# They have no fixed numbers, or need a network.
UNCHECKED = {"download", "download_backbone", "hub_features", "time_steps"}
TABLES = ["shops", "weeks", "new_shops", "months"]
# The birds go no further: meta-training on such flat images would magnify rounding.
BACKBONE = ("check_classes", "train_backbone")
ONLY_READ = ["cifar_fs", "omniglot", "mini_imagenet", "leo_mini"]

CONFIG = {
    "device": "cpu",
    "datasets": {
        "shops": SHOPS | {"order": None, "folds": 1},
        "weeks": SHOPS | {"order": "week"},
        "new_shops": SHOPS | {"order": "month", "folds": 1},
        "months": SHOPS | {"order": "month"},
        "faces": {"kind": "embeddings", "path": "faces.npz"},
        "birds": {"kind": "images", "path": "birds"},
        **{name: {"path": name} for name in [*ONLY_READ, "air_quality", "omnipush"]},
    },
    "features": {"width": 2, "epochs": 2},
    "tasml": TINY_TASML
    | {"datasets": ["faces"], "ways": 2, "queries": 2, "rate": 1e-2, "pretrain_rate": 1e-2, "steps": 3}
    | {"learners": ["maml"], "candidates": [{"nearest": True}, {"nearest": True, "centre": True}]},
    "lava": TINY_LAVA
    | {"datasets": ["sine"], "methods": [*LEARNERS, "gp"], "rate": 1e-2, "depth": 2, "pool_tasks": 10, "test_tasks": 10}
    | {"options": {"llama": {"log_det_weight": 0.1}, "platipus": {"log_variance": -4}}},
    "tasml_top_m": {"top_m": [10]},
    "tasml_beta": {"beta": [[1, 2]]},
    "tasml_kernels": {"gaussian": [], "laplace": [0.5], "linear": [1]},
    "tasml_random_init": {"top_m": 10},
    "tasml_outer_loss": {"logit_scales": [10]},
    "tasml_rate": {"bank": [16], "seeds": 1, "targets": 5},
    "tasml_learners": {"datasets": ["mixture"], "regression_learners": ["ridge"], "regression_shots": [5]},
    "lava_noise": {"methods": ["lava"], "support": [5], "tasks": 5},
    "lava_sine_fits": {"methods": ["lava"], "examples": 1},
    "lava_variance": {"methods": ["lava"], "tasks": 3, "resamples": 4},
    "lava_regression": {
        "datasets": [*sorted(FAMILIES.keys() - {"sine"}), "air_quality", "omnipush", *TABLES],
        "methods": ["ridge"],
    },
    "lava_images": TINY_IMAGES | {"datasets": ["omniglot"], "methods": ["maml", "lava"], "rate": 1e-2},
}

ON_OWN_NETWORKS = CONFIG | {
    "plugins": [Path(__file__).with_name("own_networks.py")],
    "lava": CONFIG["lava"] | {"network": "steady", "methods": ["maml", "lava"], "seeds": 1},
    "lava_images": CONFIG["lava_images"] | {"network": "steady_images", "methods": ["lava"]},
}


def write_data():
    table = shops(tasks=8, least=60)
    week = table.groupby("shop").cumcount()
    table.assign(week=week, month=week // 4).to_csv("shops.csv", index=False)
    np.savez("faces.npz", **dict(zip("xy", faces(), strict=True)))
    write_birds(Path("birds"), classes=14, images=4)
    held_out = [*cifar_fs.VALIDATION_CLASSES.split(), *cifar_fs.TEST_CLASSES.split()]
    Path("cifar_fs").write_bytes(servers.cifar_archive([*held_out, *(f"class{n}" for n in range(64))]))
    Path("air_quality").write_bytes(servers.beijing_archive())
    write_files(Path("omnipush"), servers.omnipush_files())
    write_files(Path("leo_mini"), servers.leo_files(width=4))
    write_files(Path("mini_imagenet"), servers.mini_imagenet_pickles())
    rng = np.random.default_rng(0)
    for part, alphabets in (("background", 6), ("evaluation", 1)):
        for alphabet, character, image in np.ndindex(alphabets, 2, 3):
            path = Path(f"omniglot/images_{part}/{part}{alphabet}/character{character}/{image}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.random((35, 35)) < 0.5).save(path)


def numbers_in(path):
    if path.name == "scores.csv":
        return [pd.read_csv(path)["value"]]
    if path.suffix == ".safetensors":
        return [value for _, value in sorted(load_file(path).items())]
    if path.name == "choice.json":
        return [[json.loads(path.read_bytes())[key] for key in ("candidate", "steps")]]
    return [np.load(path)] if path.suffix == ".npy" else list(np.load(path).values()) if path.suffix == ".npz" else []


def summary(files):
    """For each file, its numbers' size, and two random projections that any change to them moves."""
    found = []
    for arrays in filter(None, map(numbers_in, files)):
        values = np.concatenate([np.ravel(array).astype(float) for array in arrays])
        directions = np.random.default_rng(0).normal(size=(2, len(values))) / len(values) ** 0.5
        found.append([float(f"{value:.6g}") for value in (np.sqrt(np.mean(values**2)), *directions @ values)])
    return found


def results(only=lambda run: True):
    """The runs, and their summaries by name. Keys here ignore edits, and know data by its name."""
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(redirect_stdout(None))
        stack.enter_context(patch("metarepro.store.runs.edits", lambda modules: {}))
        stack.enter_context(patch("metarepro.store.identity.file_checksum", lambda path: path.name))
        stack.enter_context(patch("torch.cpu._is_avx512_bf16_supported", bool))
        # A long line search would magnify rounding.
        stack.enter_context(patch("metarepro.training.baselines.per_task_gp.MOST_ITERATIONS", 3))
        stack.enter_context(patch("metarepro.training.baselines.mixed_effects.MOST_ROUNDS", 5))
        write_data()
        plan = planned(CONFIG)
        readers = planned(CONFIG | {"tasml_accuracy": {"datasets": [*ONLY_READ, "glyphs", "birds"]}}).pending
        pending = {
            name: run
            for name, run in readers.items()
            if run.stage == "prepare" or (run.stage in BACKBONE and run.dataset == "birds")
        } | plan.pending
        own = planned(ON_OWN_NETWORKS).work_for(["lava_sine", "lava_images"])
        pending |= {run.name: run for run in own if run.name not in pending}
        found = {}
        for run in in_order(filter(only, pending.values()), pending):
            finish(run)
            files = [run.path] if run.stage == "save_models" else [run.folder / one for one in outputs_in(run.folder)]
            found[f"{run!r}-{run.key[:8]}"] = run, summary(files)
        return found


def moved(found):
    """The names of the runs whose key is known and whose numbers are not."""
    known = json.loads(GOLDEN.read_bytes())

    def agree(ours, theirs):
        close = (np.allclose(a, b, rtol=0, atol=TOLERANCE * b[0]) for a, b in zip(ours, theirs, strict=False))
        return len(ours) == len(theirs) and all(close)

    return [name for name, (_, numbers) in found.items() if name in known and not agree(numbers, known[name])]


def advice(found, names):
    suspects = set.intersection(*({name for name, _ in found[one][0].lineage} for one in names))
    return (
        f"The numbers of {len(names)} runs moved, such as {', '.join(names[:3])}. If that is meant, raise the revision "
        f"of the stage or component that changed, in store/revisions.py. They all use: {', '.join(sorted(suspects))}."
    )


if __name__ == "__main__":
    present = results()
    if names := moved(present):
        sys.exit(advice(present, names))
    kept = json.loads(GOLDEN.read_bytes())
    lines = (f" {json.dumps(name)}: {json.dumps(kept.get(name, one))}" for name, (_, one) in sorted(present.items()))
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
