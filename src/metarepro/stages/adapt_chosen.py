"""Score on the test targets the settings that were chosen on validation targets."""

import json
from pathlib import Path
from typing import Any

from metarepro.stages.adapt import target_scores
from metarepro.store.scores import CHOICE_FILE, write_scores


def run(out: Path, *, choice: Path, candidates: list[dict[str, Any]], **placement: Any) -> None:
    chosen = json.loads((choice / CHOICE_FILE).read_text())
    settings = candidates[chosen["candidate"]] | {"split": "test", "steps": chosen["steps"]}
    note = {"note": f"Chosen on validation classes: {chosen['description']}."}
    write_scores(out, (row | note for row in target_scores(out, **settings, **placement)))
