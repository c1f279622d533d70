"""The commit of each Hugging Face backbone, fixed when it is first used, since a branch can move."""

import json
import re
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from metarepro.errors import InputError
from metarepro.store.files import read_json, write_if_changed
from metarepro.store.runs import RUNS

PINS = RUNS / ".backbones.json"


def hub_client(repository: str) -> ModuleType:
    if not find_spec("transformers"):
        raise InputError(f"The backbone {repository} needs Hugging Face's library: pip install 'transformers>=5'.")
    return import_module("huggingface_hub")


def pin(repository: str, revision: str, commit: str) -> None:
    write_if_changed(PINS, json.dumps({f"{repository}@{revision}": commit} | read_json(PINS), indent=1))


def pinned_commit(repository: str, revision: str) -> str:
    if re.fullmatch("[0-9a-f]{40}", revision):
        return revision
    if commit := read_json(PINS).get(f"{repository}@{revision}"):
        return str(commit)
    hub = hub_client(repository)
    try:
        commit = hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json", revision=revision)).commit_hash
    except Exception as error:  # The hub's client raises types of its HTTP library, which changes.
        raise InputError(
            f"Could not look up {revision} of the backbone {repository} on huggingface.co: {error}\n"
            "Check the name. To plan without a network, give a full commit hash as `features.revision`."
        ) from None
    pin(repository, revision, commit)
    return str(commit)
