"""Train a backbone on the training classes, and embed every image with it."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from metarepro.data.features import write_embeddings
from metarepro.data.labelled import LabelledSet
from metarepro.models import backbones
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.classifier import network_input, train_classifier
from metarepro.training.hardware import use_device


def run(
    out: Path,
    *,
    images: Path,
    epochs: int,
    flip: bool,
    train_on_validation: bool,
    seed: int,
    device: str,
    width: int | None,
) -> None:
    """`width` sizes the small backbone; None selects WRN-28-10."""
    place = use_device(device)
    data = LabelledSet(images)
    # The store holds the training classes first, then the validation classes.
    seen = data.class_ids("train", "val") if train_on_validation else data.class_ids("train")
    labels = np.repeat(seen, data.sizes[seen])
    torch.manual_seed(seed)
    backbone = backbones.wrn_28_10() if width is None else backbones.small(width)
    with Checkpoint(out) as checkpoint:
        x = data.x[: len(labels)]
        train_classifier(backbone, x, labels, epochs=epochs, flip=flip, seed=seed, device=place, checkpoint=checkpoint)
    save_file(
        {name: value.contiguous() for name, value in backbone.state_dict().items()},
        out / "backbone.safetensors",
    )
    write_embeddings(out, data, lambda batch: backbone(network_input(batch, place)), data.x.shape[1])
