"""Train a backbone on the training classes, or load its weights, and embed every image with it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from metarepro.data.stores.labelled import LabelledSet
from metarepro.errors import InputError
from metarepro.networks.backbones import Backbone
from metarepro.networks.seeding import seeded
from metarepro.runs.features import TrainBackbone
from metarepro.stages.features.embedding import write_embeddings
from metarepro.tensors import Params
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.classifier import network_input, train_classifier
from metarepro.training.hardware import use_device


def read_weights(path: Path) -> Params:
    """Nothing in the file is run."""
    try:
        weights = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except Exception:  # Both readers raise many types.
        weights = None
    if not isinstance(weights, Mapping):
        raise InputError(
            f"features.weights: {path} should hold tensors by name, and nothing else. "
            "Write it with torch.save(module.state_dict(), path), or as .safetensors."
        )
    return dict(weights)


@seeded("backbone")
def train_backbone(run: TrainBackbone) -> None:
    place, out, seed = use_device(run.device), run.folder, run.seed
    data = LabelledSet(run.images.folder)
    torch.manual_seed(seed)
    backbone = Backbone(run.network, run.width, side := data.x.shape[1])
    if run.weights:
        backbone.load(read_weights(run.weights.path), f"features.weights: {run.weights.path}")
        backbone.to(place).eval()
    else:
        # The store holds the training classes first, then the validation classes.
        seen = data.class_ids("train", "val") if run.train_on_validation else data.class_ids("train")
        labels = np.repeat(seen, data.sizes[seen])
        with Checkpoint(out) as checkpoint:
            x = data.x[: len(labels)]
            train_classifier(
                backbone, x, labels, epochs=run.epochs, flip=run.flip, seed=seed, device=place, checkpoint=checkpoint
            )
    save_file(backbone.weights(), out / "backbone.safetensors")
    write_embeddings(out, data, lambda batch: backbone(network_input(batch, place)), side)
