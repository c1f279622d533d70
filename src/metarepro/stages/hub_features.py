"""Embed images with a pretrained Hugging Face model: its pooled output, or else its first token."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from metarepro.data.features import write_embeddings
from metarepro.data.labelled import LabelledSet
from metarepro.training.hardware import use_device


def hub_embedder(model: Path, place: torch.device) -> Callable[[np.ndarray], Tensor]:
    local = {"local_files_only": True, "trust_remote_code": False}
    processor = AutoImageProcessor.from_pretrained(model, **local)
    network, loading = AutoModel.from_pretrained(model, use_safetensors=True, output_loading_info=True, **local)
    network.to(place).eval()
    # A classifier's checkpoint may lack the pooling layer, which then holds random weights.
    has_pooler = not any("pooler" in key for key in loading["missing_keys"])

    def embed(batch: np.ndarray) -> Tensor:
        inputs = processor(list(batch), return_tensors="pt", input_data_format="channels_last")
        output = network(**inputs.to(place))
        pooled = output.get("pooler_output") if has_pooler else None
        features: Tensor = output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        return features

    return embed


def run(out: Path, *, images: Path, model: Path, device: str) -> None:
    write_embeddings(out, LabelledSet(images), hub_embedder(model, use_device(device)), input_size=224)
