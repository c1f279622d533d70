"""The files of a run of format 1. It kept no checksums, so each is checked as far as its form allows."""

import json
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from safetensors import SafetensorError, safe_open

from metarepro.runs.tasml import number_of
from metarepro.store.identity import file_checksum
from metarepro.store.records import Record, outputs_in
from metarepro.store.runs import RUNS, Item
from metarepro.store.scores import CHOICE_FILE, SCORES_FILE, read_scores, write_scores

STORE = ["x.npy", "classes.json"]
BASELINES = ("best", "support_mean", "per_task_ridge", "pooled_linear", "pooled_mlp", "pooled_offset")
EXPECTED = {
    **dict.fromkeys(["images", "embeddings", "glyphs", "cifar_fs", "omniglot", "mini_imagenet", "leo"], STORE),
    **dict.fromkeys(["hub_features", "centre"], STORE),
    **dict.fromkeys(["simulate", "air_quality", "omnipush"], ["train.npy", "val.npy", "test.npy", "scaling.json"]),
    **dict.fromkeys(["adapt", "adapt_chosen", "rate", "score", "accuracy", "score_table"], [SCORES_FILE]),
    **dict.fromkeys(["label_noise", "fits", "variance", "timing"], [SCORES_FILE]),
    "backbone": [*STORE, "backbone.safetensors"],
    "table": ["values.npy", "segments.npz", "table.json", "notes.json"],
    "bank": ["train.npy"],
    "weights": ["val.npy", "test.npy"],
    "choose": [CHOICE_FILE],
    "baselines": [f"{name}/{SCORES_FILE}" for name in BASELINES],
}


def has_all_rows(rows: list[dict[str, str]], old: Record, covers: list[Item]) -> bool:
    """Every seed or target has as many as every other, and as many as the settings say where they do."""
    stage, settings = old["stage"], old["settings"]
    if stage.startswith("adapt"):
        starts = [index for index, row in enumerate(rows) if row["step"] == "0"]
        return len(starts) == len(covers) and len(set(np.diff([*starts, len(rows)]))) == 1
    counts = Counter(row["seed"] for row in rows)
    if stage in ("score", "accuracy"):
        return list(counts.values()) == [settings["tasks"]] * len(covers)
    candidates = settings.get("candidates") or settings.get("networks")
    return len(counts) == len(candidates[0]["trained"] if candidates else covers) and len(set(counts.values())) == 1


def is_whole(path: Path, old: Record, covers: list[Item]) -> bool:
    try:
        if path.name == SCORES_FILE:
            return path.read_bytes().endswith(b"\n") and has_all_rows(read_scores(path.parent), old, covers)
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
        else:
            np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError, KeyError, SafetensorError, BadZipFile):
        return False
    return True


def number_targets(old: Record, covers: list[Item]) -> bool:
    """Adds the column `target`, by which a config can now take some of a run's rows. False if that cannot be told."""
    rows = read_scores(old.folder)
    if any("-shard" in name for name in old["upstream"]) and "table_tasks" in json.dumps(old["settings"]):
        # Joining shards sorted the rows by `task`, which on a table is not the target. The shards themselves serve.
        return False
    places = accumulate(int(row["step"] == "0") for row in rows)
    write_scores(old.folder, (row | {"target": number_of(covers[n - 1])} for row, n in zip(rows, places, strict=True)))
    return True


def upgraded_files(old: Record, covers: list[Item]) -> dict[str, Any]:
    """The record's `files`. One that is not whole gets a checksum that nothing has, and so counts as damaged."""
    stage, changes = old["stage"], dict[str, Any]()
    weights = [f"params-{seed}.safetensors" for seed in covers] if stage == "meta_train" else []
    broken = [name for name in EXPECTED.get(stage, weights) if not is_whole(old.folder / name, old, covers)]
    if stage.startswith("adapt") and not broken and not number_targets(old, covers):
        changes["covers"] = []
    if stage == "adapt_chosen":
        choice = RUNS / old["settings"]["choice"] / CHOICE_FILE
        (old.folder / CHOICE_FILE).write_bytes(choice.read_bytes() if choice.exists() else b"")
    files = {name: file_checksum(old.folder / name) for name in outputs_in(old.folder)}
    return changes | {"files": files | dict.fromkeys(broken, "not whole")}
