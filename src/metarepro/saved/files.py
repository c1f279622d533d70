"""A model file: safetensors, with a description in JSON and a checksum of both.

The description names a learner, a network and a loss. Only those listed here, or in a plugin that the caller passes,
are ever imported, so a file cannot make anything else run.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from metarepro.component import PLUGIN, Component
from metarepro.errors import InputError, some
from metarepro.plugins import registered
from metarepro.registry import (
    CENTROID,
    CONV4,
    CROSS_ENTROPY,
    FITTED,
    GP,
    LEARNERS,
    LOGISTIC,
    MLP,
    ON_EMBEDDINGS,
    OWN_MODEL,
    PROTONET,
    RESIDUAL,
    SQUARED_ERROR,
    WITH_METRIC,
)
from metarepro.store.files import replacing
from metarepro.tensors import Params

FORMAT = 2
KEY = "metarepro"
ALLOWED = {
    role: {component.name: component for component in components}
    for role, components in {
        "learner": [
            *(*LEARNERS.values(), GP, *FITTED.values(), *ON_EMBEDDINGS.values(), *WITH_METRIC.values()),
            *(CENTROID, LOGISTIC, PROTONET),
        ],
        "model": [MLP, RESIDUAL, CONV4, OWN_MODEL],
        "loss": [SQUARED_ERROR, CROSS_ENTROPY],
    }.items()
}


def checksum(description: dict[str, Any], tensors: Params) -> str:
    total = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, value in sorted(tensors.items()):
        total.update(f"{name} {value.dtype} {list(value.shape)}".encode())
        total.update(value.flatten().view(torch.uint8).numpy().data)
    return total.hexdigest()


def write_model(path: Path, description: dict[str, Any], groups: dict[str, Params]) -> None:
    tensors = {f"{group}/{name}": value.contiguous() for group in groups for name, value in groups[group].items()}
    named = json.dumps(
        {"format": FORMAT} | description, default=lambda part: {"name": part.name, "options": part.options}
    )
    description = json.loads(named)
    description["checksum"] = checksum(description, tensors)
    with replacing(path) as partial:
        # save_file would make a file that only its owner can read.
        partial.write_bytes(save(tensors, {KEY: json.dumps(description)}))


def from_format_1(description: dict[str, Any], tensors: Params) -> dict[str, Any]:
    """It held module paths, and no checksum. Weights start at random, so a matrix of zeros shows damage."""
    if any(
        re.search(r"\.weight$|/first$|/second$", name) and value.dim() > 1 and not value.any()
        for name, value in tensors.items()
    ):
        raise ValueError("zeros")
    entries = {role: description[role] for role in ALLOWED}
    return description | {role: vars(Component(**entry)) for role, entry in entries.items()}


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Params]]:
    if path.is_dir():
        inside = some(sorted(path.rglob("*shot*.safetensors"))) or "results/<name>/models/<model>.safetensors"
        raise InputError(f"{path} is a folder. Name one model's file, such as {inside}.")
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})[KEY])
            if description["format"] not in (1, FORMAT):
                raise InputError(
                    f"{path} has format {description['format']}, and this metarepro reads up to {FORMAT}. Upgrade it."
                )
            # Copies, so that the model outlives its file.
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118 (it is no mapping)
        if description["format"] == 1:
            description = from_format_1(description, tensors)
        elif description.pop("checksum") != checksum(description, tensors):
            raise ValueError("checksum")
        groups: dict[str, Params] = {}
        for key, value in tensors.items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = value
    except (SafetensorError, KeyError, ValueError, TypeError):
        raise InputError(
            f"{path} is not a whole metarepro model. Those are in results/<name>/models/, "
            "where the target `models` writes a damaged one again."
        ) from None
    return description, groups


def allowed_component(path: Path, role: str, entry: dict[str, Any], plugins: Iterable[Path]) -> Component:
    known, options = ALLOWED.get(role, {}).get(entry["name"]), entry["options"]
    for plugin in plugins if role in ("learner", "network") and not known else []:
        # By its class alone, so that the file may have been renamed.
        own = registered(plugin, f"register_{role}").values()
        known = known or next((one for one in own if entry["name"].endswith(f".{one.factory}")), None)
    if known:
        return replace(known, options=with_network(path, options, plugins) if role == "model" else options)
    raise InputError(
        f"{path} needs the {role} {entry['name'].removeprefix(PLUGIN)}, which is not part of metarepro. "
        "If it is yours, pass its file: metarepro.load(path, plugins=['my_method.py'])."
    )


def with_network(path: Path, settings: dict[str, Any], plugins: Iterable[Path]) -> dict[str, Any]:
    """A model's or a backbone's settings, with any user's network that they name found among the plugins."""
    own = settings.get("network")
    return settings | {"network": allowed_component(path, "network", own, plugins)} if own else settings
