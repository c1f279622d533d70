"""Download a Hugging Face model's settings and safetensors weights: nothing that runs."""

from importlib.util import find_spec
from pathlib import Path

from metarepro.errors import InputError


def run(out: Path, *, name: str) -> None:
    if not find_spec("transformers"):
        raise InputError(f"The backbone {name} needs Hugging Face's library: pip install 'transformers>=5'.")
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
    try:
        snapshot_download(name, local_dir=out / "model", allow_patterns=wanted)
    except Exception as error:  # The hub's client raises types of its HTTP library, which changes.
        raise InputError(f"Could not download the backbone {name} from huggingface.co: {error}") from None
    if missing := [pattern for pattern in wanted if not any((out / "model").glob(pattern))]:
        raise InputError(f"{name} has no {missing[0]}. Choose an image model that transformers can load.")
