"""From a store of images to a store of unit-length embeddings."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from metarepro.data.stores import labelled
from metarepro.errors import InputError
from metarepro.progress import Progress

PIXELS_PER_BATCH = 2**17


@torch.no_grad()
def write_embeddings(
    out: Path, images: labelled.LabelledSet, embed: Callable[[np.ndarray], Tensor], input_size: int
) -> None:
    x = labelled.create(out, images.classes, (embed(images.x[:1]).shape[1],), np.float32)
    batch = max(8, PIXELS_PER_BATCH // input_size**2)
    progress = Progress("embedding", len(x), "image")
    for start in range(0, len(x), batch):
        features = embed(images.x[start : start + batch]).float().cpu().numpy()
        if not np.isfinite(features).all():
            raise InputError("The backbone gives features that are not finite: its weights or its training diverged.")
        x[start : start + batch] = labelled.unit_length(features)
        progress.advance(len(features))
