"""From the scores of runs to a table with one row for each cell."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metarepro.evidence.intervals import NO_TASK, episode_interval, interval
from metarepro.evidence.leads import differences
from metarepro.evidence.metrics import metric
from metarepro.reporting.episode_classes import classes_of
from metarepro.reporting.flags import flagged
from metarepro.reporting.table_files import BETWEEN_NOTES, write_table
from metarepro.store.notes import read_notes
from metarepro.store.scores import SCORES_FILE

# Columns of a score file that are not swept settings.
ON_TABLES = ["mae", "coverage", "width", "variance", "validation"]
NOT_SWEPT = ["seed", "target", "task", "round", "value", "effective_m", "note", "chosen", *ON_TABLES]
ONE_SEED = "One seed: the intervals leave out how much training varies from one run to the next."
NO_INTERVAL = "No interval over classes: that needs more test classes than `ways`, and episodes without each of them."


def rows_of(folder: str, only: dict[str, list[int]] | None = None, name: str = "") -> pd.DataFrame:
    scores = pd.read_csv(Path(folder, SCORES_FILE))
    scores = scores.assign(baseline=name) if name else scores
    for column, items in (only or {}).items():
        scores = scores[scores[column].isin(items)]
    return scores


def read_scores(pieces: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.concat([rows_of(**piece) for piece in pieces], ignore_index=True)


def preferred(scores: pd.DataFrame) -> pd.DataFrame:
    """Of several baselines, each task takes the one that was best on its fold's validation tasks."""
    if "baseline" not in scores:
        return scores
    best = scores.sort_values("validation", kind="stable").groupby("task")["baseline"].first()
    return scores[scores["baseline"] == scores["task"].map(best)]


def table_measures(scores: pd.DataFrame) -> dict[str, Any]:
    """Tasks weigh the same in each, as they do in the mean squared error."""
    mean = scores.groupby("task")[["value", *ON_TABLES]].mean().mean()
    return {
        "rmse": mean["value"] ** 0.5,
        "mae": mean["mae"],
        "r2": 1 - mean["value"] / mean["variance"] if mean["variance"] else np.nan,
        "coverage": mean["coverage"],
        "interval_width": mean["width"],
        "validation": mean["validation"],
        "chosen": " / ".join(scores["chosen"].dropna().unique()),
    }


def at_last_step(scores: pd.DataFrame) -> pd.DataFrame:
    """Each seed's own last step, since tuning can stop seeds at different ones."""
    if "step" not in scores:
        return scores
    return scores[scores["step"] == scores.groupby("seed")["step"].transform("max")]


def without_diverged(scores: pd.DataFrame) -> pd.DataFrame:
    """One score that is not finite takes out its whole seed: the rest of it would be a biased sample."""
    diverged = scores.loc[~np.isfinite(scores["value"]), "seed"].unique()
    return scores[~scores["seed"].isin(diverged)]


def per_unit(tasks: pd.DataFrame, unit: str) -> pd.Series:
    """The independent observations, from the scores of `by_task`: a task counts once, however often it was drawn."""
    return tasks.groupby("seed" if unit == "seeds" else "task")["value"].mean()


def by_task(scores: pd.DataFrame) -> pd.DataFrame:
    """As `metarepro.evidence.intervals` takes them. A round of timing counts as a task."""
    if "task" not in scores:
        scores = scores.assign(task=scores.get("round", NO_TASK))
    how = {"value": "mean"} | ({"classes": "first"} if "classes" in scores else {})
    return scores.groupby(["seed", "task"], as_index=False, sort=False).agg(how)


def caveats(cell: dict[str, Any], group: pd.DataFrame, tasks: pd.DataFrame, width: float) -> Iterator[str]:
    if diverged := group["seed"].nunique() - tasks["seed"].nunique():
        yield f"{diverged} of {group['seed'].nunique()} seeds diverged, and are not in the mean."
    if cell["budget"] and tasks["seed"].nunique() == 1 and "round" not in group:
        yield ONE_SEED
    if "classes" in tasks and len(tasks) and np.isnan(width):
        yield NO_INTERVAL


def summarise_cell(cell: dict[str, Any]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each row, with its scores by seed and task."""
    scores, unit = read_scores(cell["runs"]).drop(columns="baseline", errors="ignore"), cell["unit"]
    if not cell["curve"]:
        scores = at_last_step(scores).rename(columns={"step": "steps"})
    swept = [column for column in scores.columns if column not in [*NOT_SWEPT, "steps"]]
    if cell["episodes"]:
        scores = scores.assign(classes=classes_of(scores, **cell["episodes"]))
    baselines = {
        column: without_diverged(at_last_step(preferred(read_scores(folders))))
        for column, (_, folders) in cell["gains"].items()
    }
    found = [note for folder in cell["noted_in"] for note in read_notes(Path(folder))]
    for key, group in scores.groupby(swept, sort=False):
        kept = without_diverged(group)
        tasks = by_task(kept)
        values = per_unit(tasks, unit)
        row = cell["labels"] | dict(zip(swept, key, strict=True))
        row |= {"mean": values.mean(), "std": values.std(), "ci95": interval(tasks), "n": len(values), "unit": unit}
        row |= {"steps": group["steps"].max() if "steps" in group else cell["steps"]}
        notes = [*cell["notes"], *found, *group.get("note", pd.Series()).dropna().unique()]
        row["note"] = BETWEEN_NOTES.join([*notes, *caveats(cell, group, tasks, row["ci95"])])
        row["diverged"] = group["seed"].nunique() - kept["seed"].nunique()
        if cell["episodes"]:
            row["episode_ci95"] = episode_interval(tasks)
        if cell["budget"]:
            row["budget"], row["trials"] = cell["budget"]
        if cell["paper"]:
            row["paper"], row["paper_std"] = cell["paper"]
        if "coverage" in group:
            row |= table_measures(kept)
        if cell["validation"]:
            validated = by_task(without_diverged(at_last_step(read_scores(cell["validation"]))))
            row["validation"] = per_unit(validated, unit).mean()
        if "effective_m" in group:
            row["effective_m"] = group["effective_m"].mean()
        for column, baseline in baselines.items():
            sign = metric(row["metric"]).sign
            gains = differences(tasks, by_task(baseline), (sign, sign))
            # A baseline that was chosen on validation tasks names itself, and may differ between folds.
            chosen = baseline["baseline"].unique() if "baseline" in baseline else []
            row |= {column: per_unit(gains, unit).mean(), f"{column}_ci95": interval(gains)}
            row["baseline"] = " / ".join(chosen) or cell["gains"]["gain"][0]
            if cell["episodes"] and column == "gain":
                row["gain_episode_ci95"] = episode_interval(gains)
        yield row, tasks


def summarise_manifest(manifest: Path, table: Path) -> None:
    cells = json.loads(manifest.read_text(encoding="utf-8"))["cells"]
    rows, scores = zip(*(summary for cell in cells for summary in summarise_cell(cell)), strict=True)
    write_table(pd.DataFrame(flagged(rows, scores)), table, scores)
