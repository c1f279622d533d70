"""Planning from config files, as Snakemake would read them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from metarepro.config.loading import merged, parsed, read_config
from metarepro.locations import PRESETS
from metarepro.planning.plan import Plan


def plan_from(files: Sequence[str], changes: Sequence[str] = ()) -> Plan:
    """`changes` are Snakemake's KEY=VALUE."""
    settings: dict[str, Any] = {}
    for file in files:
        settings = merged(settings, read_config(Path(file)))
    for change in changes:
        settings = merged(settings, parsed(change.replace("=", ": ", 1), change))
    return Plan(settings, PRESETS, from_file=bool(files))


def planning_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"metarepro {command}", description=description)
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[])
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE")
    return parser
