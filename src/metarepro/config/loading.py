"""From what the user gave to a typed config: inheritance, coercion, and messages for what is wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from metarepro.config.fields import null_from_text
from metarepro.config.schema import Config, LavaGrid, TasmlGrid
from metarepro.errors import InputError, suggestion

PRESET_FILES = {"quick": "config.yaml", "laptop": "laptop.yaml", "paper": "paper.yaml"}
RESERVED_NAMES = ("runs", "logs", "reference")


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, all else replaces. An empty section changes nothing."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), Mapping) and isinstance(value, Mapping | None):
            value = merged(base[key], value or {})
        result[key] = value
    return result


def overlaid(preset: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A user's `lava.methods`, say, also wins over the methods that the preset gives to single targets."""
    result = dict(preset)
    for target, field in Config.model_fields.items():
        general = own.get(target.split("_")[0])
        is_grid = isinstance(field.annotation, type) and issubclass(field.annotation, TasmlGrid | LavaGrid)
        if is_grid and target in preset and isinstance(general, Mapping):
            replaced = general.keys() & {"methods", "shots", "steps"}
            result[target] = {key: value for key, value in preset[target].items() if key not in replaced}
    return merged(result, own)


def budgets_only(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: {inner: value[inner] for inner in value if inner != "datasets"} if isinstance(value, dict) else value
        for key, value in settings.items()
        if key not in ("name", "datasets")
    }


def parsed(text: str | bytes, origin: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{origin} should hold keys and values.")
    return settings


def read_config(path: Path) -> dict[str, Any]:
    try:
        return parsed(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_preset(name: str, presets: Path) -> dict[str, Any]:
    if name not in PRESET_FILES:
        raise InputError(f"extends: there is no preset '{name}'. {suggestion(name, PRESET_FILES)}")
    return read_config(presets / PRESET_FILES[name])


def inherited(settings: Mapping[str, Any], presets: Path) -> dict[str, Any]:
    own = dict(settings)
    parent = null_from_text(own.pop("extends", "laptop"))
    if parent is None:
        return own
    return overlaid(budgets_only(inherited(read_preset(str(parent), presets), presets)), own)


def keys_at(location: tuple[int | str, ...]) -> list[str]:
    """The keys that the section at `location` accepts."""
    schema = Config.model_json_schema()

    def resolved(node: dict[str, Any]) -> dict[str, Any]:
        node = node.get("anyOf", [node])[0]
        return dict(schema["$defs"][node["$ref"].split("/")[-1]] if "$ref" in node else node)

    node = schema
    for step in location:
        node = resolved(node.get("properties", {}).get(step) or node.get("items") or node["additionalProperties"])
    return [*node["properties"], *([] if location else ["extends"])]


def explained(error: ErrorDetails) -> str:
    key = ".".join(str(step) for step in error["loc"] if "[" not in str(step) and "constrained" not in str(step))
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key. {suggestion(str(error['loc'][-1]), keys_at(error['loc'][:-1]))}"
    if error["type"] == "missing":
        return f"{key}: this key is required."
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].split("'")[1::2]
        return f"{key}: {error['input']!r} is not allowed. {suggestion(str(error['input']), choices)}"
    if error["type"] == "string_pattern_mismatch":
        expected = {
            "name": "letters, digits, '_', '-' and '.' only, since it names a folder",
            "backbone": "small, wrn_28_10, or a Hugging Face model as owner/name",
            "url": "an http, https or ftp address",
        }
        return f"{key}: {error['input']!r} is not allowed. Use {expected[str(error['loc'][-1])]}."
    return f"{key}: {error['msg'].removeprefix('Value error, ')}, but is {error['input']!r}."


def load(settings: Mapping[str, Any], presets: Path, from_file: bool = True) -> Config:
    """Settings that come from no file, and extend nothing, are changes to the default preset."""
    if not from_file and "extends" not in settings:
        settings = overlaid(inherited(read_preset("quick", presets), presets), settings) | {"extends": None}
    try:
        config = Config.model_validate(inherited(settings, presets))
    except ValidationError as error:
        raise InputError("\n".join(map(explained, error.errors()))) from None
    if config.name.lower() in RESERVED_NAMES:
        raise InputError(f"name: results/{config.name} has another use. Choose another name.")
    return config
