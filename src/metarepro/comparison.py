"""`metarepro.compare`: the workflow on a data frame. It runs in a process of its own, and so uses every core."""

import hashlib
import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from tqdm.auto import tqdm

from metarepro.commands.main import snakemake
from metarepro.config.loading import merged
from metarepro.data.readers.names import column_position
from metarepro.errors import InputError
from metarepro.jobs.making import finish
from metarepro.locations import PRESETS
from metarepro.planning.models import model_path
from metarepro.planning.outputs import PREDICTS
from metarepro.planning.plan import Plan
from metarepro.reporting.table_files import with_scores
from metarepro.reporting.winners import contests
from metarepro.saved.model import SavedModel
from metarepro.store.files import replacing, write_if_changed
from metarepro.store.identity import digest

FRAMES, DATASET = Path("results/.frames"), "table"
KEYS_OF_COLUMNS = ("task", "inputs", "outputs", "order", "categorical")
ORDERS = ("rows", "random")


@dataclass(frozen=True, repr=False)
class Comparison:
    """`table` has a row for each method, best first. `tasks` is the task of each row that was given, by its index."""

    table: pd.DataFrame
    winner: SavedModel
    headline: str
    folder: Path
    tasks: pd.Series

    def __repr__(self) -> str:
        shown = self.table[["method", "mean", "ci95", "rmse", "mae", "r2", "coverage"]].rename(columns={"mean": "mse"})
        return f"{self.headline}\n{shown.to_string(index=False, float_format='{:.4g}'.format)}\nReport: {self.report}"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def read(self, kind: str) -> pd.DataFrame:
        path = self.folder / "tables" / f"{PREDICTS}.{kind}.parquet"
        words = ["dataset", "task", "method", "output", "role"]
        found = pd.read_parquet(path, read_dictionary=words).drop(columns=["dataset", "shots"])
        given = self.tasks.iloc[found["row"].to_numpy()]
        return found.assign(task=given.array, row=given.index.to_flat_index())

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each method, episode, query and output. `row` is the frame's own index."""
        return self.read("predictions")

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """Each fold's rows by their `role`: train, val, or an episode's support or query."""
        return self.read("episodes")


def as_names(columns: Any) -> list[str]:
    return [str(columns)] if isinstance(columns, str | int) else list(map(str, columns))


def stored(frame: pd.DataFrame) -> Path:
    """Under a digest of its content, so that an equal frame finds its finished runs."""
    mixed = {name: "string" for name, kind in frame.dtypes.items() if pd.api.types.is_object_dtype(kind)}
    content = frame.astype(mixed).to_parquet(index=False)
    if not (path := FRAMES / f"{hashlib.sha256(content).hexdigest()[:16]}.parquet").exists():
        FRAMES.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(content)
    return path


def run_workflow(plan: Plan, config: Path, cores: int) -> None:
    log, work = plan.folder / "workflow.log", [run for run in plan.pending.values() if run.stage != "save_models"]
    command = snakemake(["all", "--cores", str(cores), "--rerun-incomplete", "--configfile", str(config)])
    bar = tqdm(
        total=sum(run.seconds(False) for run in work), bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None
    )
    with bar, log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        while process.poll() is None:
            bar.update(sum(run.seconds(False) for run in work if run.record_path.exists()) - bar.n)
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
    if process.returncode:
        lines = log.read_text(errors="replace").splitlines()
        ours = dict.fromkeys(line.removeprefix("metarepro: ") for line in lines if line.startswith("metarepro: "))
        raise InputError("\n".join([*(ours or lines[-10:]), f"The workflow stopped. Its log is {log}."]))


def compare(
    frame: pd.DataFrame, shots: int, config: Mapping[str, Any], cores: int | None, keys: dict[str, Any]
) -> Comparison:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"compare takes a pandas DataFrame, not {type(frame).__name__}.")
    keys |= {key: as_names(keys[key]) for key in KEYS_OF_COLUMNS if keys.get(key) is not None}
    named = frame.rename(columns=str)
    # `rows` and `random` name no column.
    listed = [name for key in KEYS_OF_COLUMNS for name in keys.get(key) or () if key != "order" or name not in ORDERS]
    places = {name: column_position(list(named.columns), name, "The frame") for name in listed}
    used = named.iloc[:, sorted(set(places.values()))].dropna(how="all")
    coded = [name for name in keys["inputs"] if isinstance(named.dtypes.iloc[places[name]], pd.CategoricalDtype)]
    (task,) = keys["task"]
    entry = keys | {"kind": "table", "path": str(stored(used)), "task": task}
    entry["categorical"] = list(dict.fromkeys([*(keys.get("categorical") or ()), *coded]))
    settings = merged(config, {"datasets": {DATASET: entry}, "lava": {"shots": [shots]}})
    settings = json.loads(
        json.dumps(settings, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    )
    settings.setdefault("name", f"compare-{digest(settings)[:8]}")
    plan = Plan(settings, PRESETS)
    for run in plan.pending.values():
        if run.stage == "prepare":
            finish(run)
    write_if_changed(file := plan.folder / "config.yaml", yaml.safe_dump(settings))
    run_workflow(plan, file, cores or os.cpu_count() or 1)
    table = with_scores(plan.folder / "tables" / f"{PREDICTS}.csv")
    (contest,) = contests({PREDICTS: table}, [DATASET])
    winner = SavedModel(model_path(plan.config.name, DATASET, contest.winner["method"], shots), plan.config.plugins)
    ranked = table.loc[[*contest.ranking.index, *table.index.difference(contest.ranking.index)]]
    ranked = ranked.drop(columns=["dataset", "scores"]).dropna(axis=1, how="all").reset_index(drop=True)
    tasks = used.iloc[:, column_position(list(used.columns), task, "The frame")]
    return Comparison(ranked, winner, contest.headline, plan.folder.resolve(), tasks)
