"""All that a report is made from, besides its tables and figures. The Snakefile imports this, so it stays light."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from metarepro.config.schema import Config
from metarepro.store.code import fingerprint
from metarepro.store.files import write_if_changed

TEMPLATES = Path(__file__).with_name("templates")


def write_report_manifest(path: Path, config: Config, targets: Iterable[str]) -> None:
    """It changes exactly when the report would. Users' names travel in it, never on a command line."""
    templates = b"".join(file.read_bytes() for file in sorted(TEMPLATES.glob("*.jinja")))
    settings = {
        "name": config.name,
        "targets": list(targets),
        "own_datasets": [name for name, entry in config.datasets.items() if entry.kind],
        "verdicts": config.verdicts,
    }
    code = [fingerprint(["metarepro.reporting.report"]), hashlib.sha256(templates).hexdigest()]
    write_if_changed(path, json.dumps({"settings": settings, "code": code}, indent=1))
