"""From what the user gave to a typed config: inheritance, coercion, and messages for what is wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from metarepro.config.schema import Config, LavaGrid, TasmlGrid
from metarepro.data.catalogue import built_in_sets, own_kinds
from metarepro.data.definition import Dataset
from metarepro.data.readers.formats import read_text
from metarepro.errors import InputError, suggestion
from metarepro.fields import Section, null_from_text

PRESET_FILES = {"quick": "config.yaml", "laptop": "laptop.yaml", "paper": "paper.yaml"}
RESERVED_NAMES = ("runs", "logs", "reference")
# Each seed repeats them, and planning lists every one.
LIMITS_OVER_SEEDS = {"targets": 100_000, "tuning_targets": 100_000, "shards": 1000}

Checked = TypeVar("Checked", bound=Section)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, all else replaces. An empty section changes nothing."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), Mapping) and isinstance(value, Mapping | None):
            value = merged(base[key], value or {})
        result[key] = value
    return result


def overlaid(preset: Mapping[str, Any], own: Mapping[str, Any], schema: type[Config]) -> dict[str, Any]:
    """A user's `lava.methods`, say, also wins over the methods that the preset gives to single targets."""
    result = dict(preset)
    for target, field in schema.model_fields.items():
        wider = [target.split("_")[0], *(["lava_regression"] if target == "lava_tables" else [])]
        general = {key for name in wider if isinstance(own.get(name), Mapping) for key in own[name]}
        is_grid = isinstance(field.annotation, type) and issubclass(field.annotation, TasmlGrid | LavaGrid)
        if is_grid and target in preset:
            replaced = general & {"methods", "shots", "steps", *(["seeds", "rate"] if target == "lava_tables" else [])}
            result[target] = {key: value for key, value in preset[target].items() if key not in replaced}
    return merged(result, own)


def budgets_only(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: {inner: value[inner] for inner in value if inner != "datasets"} if isinstance(value, dict) else value
        for key, value in settings.items()
        if key not in ("name", "datasets", "sweeps")
    }


class WithoutRepeats(yaml.SafeLoader):
    """YAML's own loader lets a repeated key replace the first, with all that is under it."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, lines = super().compose_mapping_node(anchor), dict[str, int]()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"):
            line = key.start_mark.line + 1
            if key.value in lines:
                where = f"line {line}" if line == lines[key.value] else f"lines {lines[key.value]} and {line}"
                raise InputError(f"the key '{key.value}' is written twice, on {where}. Join the two, or remove one.")
            lines[key.value] = line
        return node


def parsed(text: str, origin: str) -> dict[str, Any]:
    try:
        # JSON may be indented with tabs, and YAML may not.
        settings = yaml.load(text.expandtabs() if text.lstrip().startswith("{") else text, WithoutRepeats)
    except InputError as error:
        raise InputError(f"In {origin}, {error}") from None
    except (yaml.YAMLError, ValueError) as error:
        problem = str(error).replace('in "<unicode string>", ', "at ")
        hint = "\nIt holds no-break spaces, as text from a web page does. Type them again." * ("\xa0" in text)
        raise InputError(f"{origin} is not valid YAML: {problem}{hint}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{origin} should hold keys and values.")
    return settings


def read_config(path: Path) -> dict[str, Any]:
    return parsed(read_text(path), str(path))


def read_preset(name: str, presets: Path) -> dict[str, Any]:
    if name not in PRESET_FILES:
        raise InputError(f"extends: there is no preset '{name}'. {suggestion(name, PRESET_FILES)}")
    return read_config(presets / PRESET_FILES[name])


def inherited(settings: Mapping[str, Any], presets: Path, schema: type[Config]) -> dict[str, Any]:
    own = dict(settings)
    parent = null_from_text(own.pop("extends", "laptop"))
    if parent is None:
        return own
    return overlaid(budgets_only(inherited(read_preset(str(parent), presets), presets, schema)), own, schema)


def keys_at(location: tuple[int | str, ...], section: type[Section]) -> list[str]:
    """The keys that `section` accepts at `location`."""
    schema = section.model_json_schema()

    def resolved(node: dict[str, Any]) -> dict[str, Any]:
        node = node.get("anyOf", [node])[0]
        return dict(schema["$defs"][node["$ref"].split("/")[-1]] if "$ref" in node else node)

    node = schema
    for step in location:
        node = resolved(node.get("properties", {}).get(step) or node.get("items") or node["additionalProperties"])
    return [*node["properties"], *(["extends"] if not location and issubclass(section, Config) else [])]


def explained(error: ErrorDetails, section: type[Section], prefix: str) -> str:
    key = prefix + ".".join(
        str(step) for step in error["loc"] if "[" not in str(step) and "constrained" not in str(step)
    )
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key. {suggestion(str(error['loc'][-1]), keys_at(error['loc'][:-1], section))}"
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


def checked(section: type[Checked], settings: Any, prefix: str = "") -> Checked:
    try:
        return section.model_validate(settings)
    except ValidationError as error:
        raise InputError("\n".join(explained(one, section, prefix) for one in error.errors())) from None


def dataset_entry(name: str, settings: Any) -> Any:
    """Checked against the keys of its kind."""
    if not isinstance(settings, Mapping):
        return settings
    where, entries = f"datasets.{name}", {kind: entry for kind, (entry, _) in own_kinds().items()}
    given = {key: value for key, value in settings.items() if value is not None}
    known = {key for entry in entries.values() for key in entry.model_fields}
    for key in given.keys() - known:
        raise InputError(f"{where}.{key}: unknown key. {suggestion(str(key), sorted(known))}")
    if "kind" not in given:
        choices = [known for known, (built_in, _) in built_in_sets().items() if built_in.downloads]
        if name not in choices:
            *others, last = (f"`kind: {kind}`" for kind in entries)
            raise InputError(
                f"{where}: your own data needs {', '.join(others)} or {last}. "
                f"If it is a built-in download: {suggestion(name, choices)}"
            )
        if list(given) not in ([], ["path"], ["url"]):
            raise InputError(f"{where}: a built-in data set takes a `path` or a `url`, and no more.")
        return checked(Dataset, given, f"{where}.")
    if (kind := str(given["kind"])) not in entries:
        raise InputError(f"{where}.kind: {kind!r} is not allowed. {suggestion(kind, entries)}")
    allowed = [key for key in entries[kind].model_fields if key not in ("kind", "url")]
    if "path" not in given or "url" in given:
        raise InputError(f"{where}: `kind: {kind}` needs a `path`, and takes no `url`.")
    for key in given.keys() - {"kind", *allowed}:
        raise InputError(f"{where}: `kind: {kind}` takes no `{key}`. It takes {', '.join(allowed)}.")
    entry = checked(entries[kind], given, f"{where}.")
    if problem := entry.problem():
        raise InputError(f"{where}: {problem}")
    return entry


def validated(settings: Mapping[str, Any], schema: type[Config]) -> Config:
    if isinstance(datasets := settings.get("datasets"), Mapping):
        settings = {**settings, "datasets": {name: dataset_entry(str(name), one) for name, one in datasets.items()}}
    config = checked(schema, settings)
    if config.name.lower() in RESERVED_NAMES:
        raise InputError(f"name: results/{config.name} has another use. Choose another name.")
    for key, limit in LIMITS_OVER_SEEDS.items():
        if (count := config.tasml.seeds * getattr(config.tasml, key)) > limit:
            raise InputError(f"tasml: `seeds` times `{key}` can be at most {limit:,}, but is {count:,}.")
    return config


def changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """As if `changes`, under dotted keys such as `tasml.top_m`, had been written in its file."""
    settings = config.model_dump()
    for key, value in changes.items():
        first, *inner = key.split(".")
        for step in reversed(inner):
            value = {step: value}
        settings = overlaid(settings, {first: value}, type(config))
    return validated(settings, type(config))


def load(settings: Mapping[str, Any], presets: Path, schema: type[Config], from_file: bool = True) -> Config:
    """Settings that come from no file, and extend nothing, are changes to the default preset."""
    if not from_file and "extends" not in settings:
        default = inherited(read_preset("quick", presets), presets, schema)
        settings = overlaid(default, settings, schema) | {"extends": None}
    return validated(inherited(settings, presets, schema), schema)
