"""The image backbone inside a model file."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from metarepro.errors import InputError
from metarepro.networks.backbones import Backbone
from metarepro.networks.seeding import seeded
from metarepro.runs.features import DownloadBackbone
from metarepro.store.runs import Run
from metarepro.tensors import Params
from metarepro.training.classifier import network_input

CPU = torch.device("cpu")
HUB_SETTINGS = ("config.json", "preprocessor_config.json")
# With these, a Hugging Face config can point at code or at files elsewhere.
POINTS_ELSEWHERE = ("auto_map", "implementation", "quantization", "kernel_config", "pretrained", "transformers_weights")


def stored_backbone(features: Run, downloaded: DownloadBackbone | None) -> tuple[dict[str, Any], Params]:
    if not downloaded:
        own = {"network": network} if (network := getattr(features, "network", None)) else {}
        return {"width": features.settings.get("width")} | own, load_file(features.folder / "backbone.safetensors")
    hub = Path(downloaded)
    files = sorted(hub.glob("model*.safetensors"))
    settings = [json.loads((hub / name).read_bytes()) for name in HUB_SETTINGS if (hub / name).exists()]
    description = {"hub": settings, "size": features.settings.get("size")}
    return description, {name: value for file in files for name, value in load_file(file).items()}


def points_elsewhere(key: str) -> bool:
    # Swin's windows, and timm's description of its input.
    is_harmless = "window" in key or key == "pretrained_cfg"
    return key.startswith("_") or any(word in key for word in POINTS_ELSEWHERE) and not is_harmless


def self_contained(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: self_contained(value) for key, value in settings.items() if not points_elsewhere(key)}


def restored_backbone(backbone: dict[str, Any], weights: Params, side: int) -> Callable[[np.ndarray], Tensor]:
    if "hub" not in backbone:
        with seeded("backbone"):
            network = Backbone(backbone.get("network"), backbone["width"], side)
        network.load(weights, "The model file")
        network.eval()
        return lambda images: network(network_input(images, CPU))
    try:
        from metarepro.networks.hub import hub_embedder
    except ModuleNotFoundError:
        raise InputError("This model's backbone needs Hugging Face's library: pip install 'transformers>=5'.") from None
    with TemporaryDirectory() as folder:
        for name, settings in zip(HUB_SETTINGS, backbone["hub"], strict=False):
            Path(folder, name).write_text(json.dumps(self_contained(settings)))
        save_file(weights, Path(folder, "model.safetensors"), {"format": "pt"})
        return hub_embedder(Path(folder), CPU, "in this model file", backbone.get("size"))
