"""The built-in targets, found by their files, and the config that has their keys."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from metarepro.config.loading import load
from metarepro.config.schema import Config
from metarepro.data.catalogue import modules_in
from metarepro.targets import lava, tasml
from metarepro.targets.base import Target

MODULES = {module.__name__: module for package in (tasml, lava) for module in modules_in(package).values()}
FOUND: list[Target] = [module.TARGET for module in MODULES.values()]
TARGETS = {target.name: target for target in sorted(FOUND, key=lambda target: target.order)}
CLAIMS = [replace(claim, target=name) for name, target in TARGETS.items() for claim in target.claims]

SECTIONS: dict[str, Any] = {
    name: (target.keys, Field({}, validate_default=True)) for name, target in TARGETS.items() if target.keys
}
SCHEMA = create_model("Config", __base__=Config, **SECTIONS)


def load_config(settings: Mapping[str, Any], presets: Path, from_file: bool = True) -> Config:
    return load(settings, presets, SCHEMA, from_file)
