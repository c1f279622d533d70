"""Embed images with a pretrained Hugging Face model."""

from pathlib import Path

from metarepro.data.features import write_embeddings
from metarepro.data.labelled import LabelledSet
from metarepro.models.hub import hub_embedder
from metarepro.training.hardware import use_device


def run(out: Path, *, images: Path, model: Path, device: str) -> None:
    write_embeddings(out, LabelledSet(images), hub_embedder(model, use_device(device)), input_size=224)
