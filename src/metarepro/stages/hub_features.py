"""Embed images with a pretrained Hugging Face model: its pooled output, or else its first token."""

from pathlib import Path

import numpy as np
from torch import Tensor
from transformers import AutoImageProcessor, AutoModel

from metarepro.data.features import write_embeddings
from metarepro.data.labelled import LabelledSet
from metarepro.training.hardware import use_device


def run(out: Path, *, images: Path, model: Path, device: str) -> None:
    place = use_device(device)
    processor = AutoImageProcessor.from_pretrained(model)
    network, loading = AutoModel.from_pretrained(model, use_safetensors=True, output_loading_info=True)
    network.to(place).eval()
    # A classifier's checkpoint may lack the pooling layer, which then holds random weights.
    has_pooler = not any("pooler" in key for key in loading["missing_keys"])

    def embed(batch: np.ndarray) -> Tensor:
        inputs = processor(list(batch), return_tensors="pt", input_data_format="channels_last")
        output = network(**inputs.to(place))
        pooled = output.get("pooler_output") if has_pooler else None
        features: Tensor = output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        return features

    write_embeddings(out, LabelledSet(images), embed, input_size=224)
