"""Embed images with a pretrained Hugging Face model."""

from pathlib import Path

from metarepro.data.stores.labelled import LabelledSet
from metarepro.networks.hub import hub_embedder
from metarepro.runs.features import HubFeatures
from metarepro.stages.features.embedding import write_embeddings
from metarepro.training.hardware import use_device


def hub_features(run: HubFeatures) -> None:
    embed = hub_embedder(Path(run.backbone), use_device(run.device), run.backbone.repository, run.size)
    write_embeddings(run.folder, LabelledSet(run.images.folder), embed, input_size=run.size or 224)
