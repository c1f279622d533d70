"""Planning from config files, as Snakemake would read them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from metarepro.config.loading import merged
from metarepro.errors import InputError
from metarepro.experiments.plan import Plan
from metarepro.locations import PRESETS


def mapping(text: str | bytes, origin: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{origin} should hold keys and values.")
    return settings


def plan_from(files: Sequence[str], changes: Sequence[str] = ()) -> Plan:
    """`changes` are Snakemake's KEY=VALUE."""
    settings: dict[str, Any] = {}
    for file in files:
        try:
            settings = merged(settings, mapping(Path(file).read_bytes(), file))
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    for change in changes:
        settings = merged(settings, mapping(change.replace("=", ": ", 1), change))
    return Plan(settings, PRESETS, from_file=bool(files))
