"""Train a backbone on the training classes, and embed every image with it."""

import numpy as np
import torch
from safetensors.torch import save_file

from metarepro.data.stores.labelled import LabelledSet
from metarepro.networks import backbones
from metarepro.runs.features import TrainBackbone
from metarepro.stages.features.embedding import write_embeddings
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.classifier import network_input, train_classifier
from metarepro.training.hardware import use_device


def train_backbone(run: TrainBackbone) -> None:
    place, out, seed = use_device(run.device), run.folder, run.seed
    data = LabelledSet(run.images.folder)
    # The store holds the training classes first, then the validation classes.
    seen = data.class_ids("train", "val") if run.train_on_validation else data.class_ids("train")
    labels = np.repeat(seen, data.sizes[seen])
    torch.manual_seed(seed)
    backbone = backbones.wrn_28_10() if run.width is None else backbones.small(run.width)
    with Checkpoint(out) as checkpoint:
        x = data.x[: len(labels)]
        train_classifier(
            backbone, x, labels, epochs=run.epochs, flip=run.flip, seed=seed, device=place, checkpoint=checkpoint
        )
    save_file(
        {name: value.contiguous() for name, value in backbone.state_dict().items()},
        out / "backbone.safetensors",
    )
    write_embeddings(out, data, lambda batch: backbone(network_input(batch, place)), data.x.shape[1])
