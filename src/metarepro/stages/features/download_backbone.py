"""Download a Hugging Face model's settings and safetensors weights: nothing that runs."""

from pathlib import Path

from metarepro.errors import InputError
from metarepro.runs.features import DownloadBackbone
from metarepro.store.pins import hub_client


def download_backbone(run: DownloadBackbone) -> None:
    name, folder = run.repository, Path(run)
    hub = hub_client(name)
    wanted = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
    try:
        hub.snapshot_download(name, revision=run.commit, local_dir=folder, allow_patterns=wanted)
    except Exception as error:  # The hub's client raises types of its HTTP library, which changes.
        raise InputError(f"Could not download the backbone {name} from huggingface.co: {error}") from None
    # timm's models have no preprocessor_config.json.
    if missing := [pattern for pattern in wanted[::2] if not any(folder.glob(pattern))]:
        raise InputError(f"{name} has no {missing[0]}. Choose an image model that transformers can load.")
