"""Score on the test targets the settings that were chosen on validation targets."""

import json
from dataclasses import replace
from itertools import groupby
from typing import Any

from metarepro.runs.tasml import AdaptChosen
from metarepro.stages.tasml.adapt import target_scores
from metarepro.store.scores import CHOICE_FILE, read_scores, write_scores


def scored_before(run: AdaptChosen, choice: bytes) -> dict[int, list[dict[str, Any]]]:
    """By target. More validation targets often lead to the same choice, which need not be trained again."""
    found: dict[int, list[dict[str, Any]]] = {}
    for sibling in run.siblings:
        if (sibling.folder / CHOICE_FILE).read_bytes() == choice:
            by_target = groupby(read_scores(sibling.folder), lambda row: int(row["target"]))
            found |= {target: list(rows) for target, rows in by_target}
    return found


def adapt_chosen(run: AdaptChosen) -> None:
    choice = (run.choice.folder / CHOICE_FILE).read_bytes()
    chosen, known = json.loads(choice), scored_before(run, choice)
    adaptation = run.candidates[chosen["candidate"]]
    if conditioning := adaptation.conditioning:
        objective = replace(conditioning.objective, steps=chosen["steps"])
        adaptation = replace(adaptation, conditioning=replace(conditioning, objective=objective))
    rows = [row for target in run.targets for row in known.get(target, [])]
    if left := [target for target in run.targets if target not in known]:
        note = {"note": f"Chosen on validation classes: {chosen['description']}."}
        rows += [row | note for row in target_scores(run, adaptation, "test", left)]
    write_scores(run.folder, sorted(rows, key=lambda row: int(row["target"])))
    (run.folder / CHOICE_FILE).write_bytes(choice)
