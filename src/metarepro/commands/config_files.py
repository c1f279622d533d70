"""Planning from config files, as Snakemake would read them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from metarepro.config.loading import merged, parsed, read_config
from metarepro.experiments.plan import Plan
from metarepro.locations import PRESETS


def plan_from(files: Sequence[str], changes: Sequence[str] = ()) -> Plan:
    """`changes` are Snakemake's KEY=VALUE."""
    settings: dict[str, Any] = {}
    for file in files:
        settings = merged(settings, read_config(Path(file)))
    for change in changes:
        settings = merged(settings, parsed(change.replace("=", ": ", 1), change))
    return Plan(settings, PRESETS, from_file=bool(files))
