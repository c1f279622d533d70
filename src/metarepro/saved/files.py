"""A model file: safetensors, with a description in JSON.

The description names a learner, a network and a loss. Only those listed here, or in a plugin that the caller passes,
are ever imported, so a file cannot make anything else run.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.plugins import registered
from metarepro.registry import LEARNERS, ON_EMBEDDINGS
from metarepro.store.files import replacing
from metarepro.tensors import Params

FORMAT = 1
KEY = "metarepro"
ALLOWED = {
    "learner": {(learner.module, learner.factory) for learner in [*LEARNERS.values(), *ON_EMBEDDINGS.values()]},
    "model": {
        ("metarepro.models.mlp", "mlp"),
        ("metarepro.models.residual", "ResidualModel"),
        ("metarepro.learners.on_images", "OnImages"),
    },
    "loss": {("metarepro.models.losses", "SquaredError"), ("metarepro.models.losses", "CrossEntropy")},
}


def write_model(path: Path, description: dict[str, Any], groups: dict[str, Params]) -> None:
    tensors = {f"{group}/{name}": value.contiguous() for group in groups for name, value in groups[group].items()}
    with replacing(path) as partial:
        # save_file would make a file that only its owner can read.
        partial.write_bytes(save(tensors, {KEY: json.dumps({"format": FORMAT} | description, default=vars)}))


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Params]]:
    groups: dict[str, Params] = {}
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})[KEY])
            if description["format"] != FORMAT:
                raise InputError(
                    f"{path} has format {description['format']}, and this metarepro reads format {FORMAT}. "
                    "Use the version that wrote it, or train it again."
                )
            for key in file.keys():  # noqa: SIM118 (it is no mapping)
                group, name = key.split("/", 1)
                # A copy, so that the model outlives its file.
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except (SafetensorError, KeyError, ValueError):
        raise InputError(f"{path} is not a whole metarepro model. Those are in results/<name>/models/.") from None
    return description, groups


def allowed_component(path: Path, role: str, entry: dict[str, Any], plugins: Iterable[Path]) -> Component:
    component = Component(**entry)
    if (component.module, component.factory) in ALLOWED[role]:
        return component
    for plugin in plugins if role == "learner" else []:
        for own in registered(plugin, "register_learner").values():
            if own.factory == component.factory:
                return replace(own, options=component.options)
    raise InputError(
        f"{path} needs the {role} {component.module}.{component.factory}, which is not part of metarepro. "
        "If it is a learner of yours, pass its file: metarepro.load(path, plugins=['my_method.py'])."
    )
