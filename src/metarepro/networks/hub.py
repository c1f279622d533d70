"""A pretrained Hugging Face image model as a backbone: its pooled output, or else its first token."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel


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
