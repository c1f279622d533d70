"""Footnotes that are known only once a run has read its data."""

import json
from pathlib import Path

NOTES_FILE = "notes.json"


def write_notes(folder: Path, notes: list[str]) -> None:
    (folder / NOTES_FILE).write_text(json.dumps(notes))


def read_notes(folder: Path) -> list[str]:
    return list(json.loads((folder / NOTES_FILE).read_text())) if (folder / NOTES_FILE).exists() else []
