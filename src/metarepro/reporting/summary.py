"""From the scores of runs to a table with one row for each cell."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metarepro.evidence.intervals import interval
from metarepro.evidence.metrics import metric
from metarepro.reporting.table_files import BETWEEN_NOTES, write_table
from metarepro.store.notes import read_notes
from metarepro.store.scores import SCORES_FILE

# Columns of a score file that are not swept settings.
NOT_SWEPT = ["seed", "target", "task", "round", "value", "effective_m", "note"]


def rows_of(folder: str, only: dict[str, list[int]] | None = None) -> pd.DataFrame:
    scores = pd.read_csv(Path(folder, SCORES_FILE))
    for column, items in (only or {}).items():
        scores = scores[scores[column].isin(items)]
    return scores


def read_scores(pieces: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.concat([rows_of(**piece) for piece in pieces], ignore_index=True)


def at_last_step(scores: pd.DataFrame) -> pd.DataFrame:
    """Each seed's own last step, since tuning can stop seeds at different ones."""
    if "step" not in scores:
        return scores
    return scores[scores["step"] == scores.groupby("seed")["step"].transform("max")]


def without_diverged(scores: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """One score that is not finite takes out its whole seed: the rest of it would be a biased sample."""
    diverged = scores.loc[~np.isfinite(scores["value"]), "seed"].unique()
    return scores[~scores["seed"].isin(diverged)], len(diverged)


def per_unit(scores: pd.DataFrame, unit: str) -> pd.Series:
    """The independent observations: a mean for each seed or round, or for each task over its episodes and seeds."""
    return scores.groupby(unit.removesuffix("s"))["value"].mean()


def improvements(scores: pd.DataFrame, baseline: pd.DataFrame, sign: int) -> pd.DataFrame:
    """Paired by seed and task, and positive when `scores` is better."""
    ours, theirs = (side.groupby(["seed", "task"])["value"].mean() for side in (scores, baseline))
    return ((ours - theirs) * sign).dropna().reset_index()


def summarise_cell(cell: dict[str, Any]) -> Iterator[dict[str, Any]]:
    scores, unit = read_scores(cell["runs"]), cell["unit"]
    if not cell["curve"]:
        scores = at_last_step(scores).rename(columns={"step": "steps"})
    baselines = {
        column: without_diverged(at_last_step(read_scores(folders)))[0]
        for column, (_, folders) in cell["gains"].items()
    }
    swept = [column for column in scores.columns if column not in [*NOT_SWEPT, "steps"]]
    found = [note for folder in cell["noted_in"] for note in read_notes(Path(folder))]
    for key, group in scores.groupby(swept, sort=False):
        kept, diverged = without_diverged(group)
        values = per_unit(kept, unit)
        notes = [*cell["notes"], *found, *group.get("note", pd.Series()).dropna().unique()]
        if diverged:
            notes.append(f"{diverged} of {group['seed'].nunique()} seeds diverged, and are not in the mean.")
        row = cell["labels"] | dict(zip(swept, key, strict=True))
        row |= {
            "mean": values.mean(),
            "std": values.std(),
            "ci95": interval(values),
            "n": len(values),
            "unit": unit,
        }
        row |= {"steps": group["steps"].max() if "steps" in group else cell["steps"]}
        row |= {"diverged": diverged, "note": BETWEEN_NOTES.join(notes)}
        if cell["paper"]:
            row["paper"], row["paper_std"] = cell["paper"]
        if cell["validation"]:
            validated, _ = without_diverged(at_last_step(read_scores(cell["validation"])))
            row["validation"] = per_unit(validated, unit).mean()
        if "effective_m" in group:
            row["effective_m"] = group["effective_m"].mean()
        for column, baseline in baselines.items():
            # A baseline that was chosen on validation tasks names itself, and may differ between folds.
            chosen = baseline["baseline"].unique() if "baseline" in baseline else []
            gains = per_unit(improvements(kept, baseline, metric(row["metric"]).sign), unit)
            row |= {
                column: gains.mean(),
                f"{column}_ci95": interval(gains),
                "baseline": " / ".join(chosen) or cell["gains"]["gain"][0],
            }
        yield row


def summarise_manifest(manifest: Path, table: Path) -> None:
    cells = json.loads(manifest.read_text(encoding="utf-8"))["cells"]
    write_table(pd.DataFrame([row for cell in cells for row in summarise_cell(cell)]), table)
