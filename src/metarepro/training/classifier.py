"""Supervised training of a backbone."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from metarepro.networks.backbones import Backbone
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.hardware import fast_precision, sent

BATCH = 128


def network_input(images: np.ndarray, device: torch.device) -> Tensor:
    """(n, height, width, 3) bytes to (n, 3, height, width) floats. The memory stays channels-last."""
    return (sent(images, device).permute(0, 3, 1, 2) - 128.0) / 64


def augmented(images: np.ndarray, flip: bool, rng: np.random.Generator) -> np.ndarray:
    """Each image shifted by up to an eighth of its side and, with `flip`, mirrored half the time."""
    count, size = images.shape[:2]
    shifts = rng.integers(-(size // 8), size // 8 + 1, (2, count, 1))
    rows, columns = (np.arange(size) + shifts).clip(0, size - 1)
    if flip:
        columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    return images[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]


def train_classifier(
    backbone: Backbone,
    images: np.ndarray,
    labels: np.ndarray,
    *,
    epochs: int,
    flip: bool,
    seed: int,
    device: torch.device,
    checkpoint: Checkpoint,
) -> None:
    network = nn.Sequential(backbone, nn.Linear(backbone.features, int(labels.max()) + 1))
    network.to(device, memory_format=backbone.layout).train()  # type: ignore[call-overload]
    batches = -(-len(images) // BATCH)
    optimiser = torch.optim.SGD(network.parameters(), momentum=0.9, nesterov=True, weight_decay=5e-4)
    progress = Progress("backbone", epochs * batches)
    if done := checkpoint.content.get("done", 0):
        network.load_state_dict(checkpoint.content["network"])
        optimiser.load_state_dict(checkpoint.content["optimiser"])
        progress.skip(done)
    for epoch in range(done // batches, epochs):
        order = np.array_split(stream(seed, "backbone", epoch).permutation(len(images)), batches)
        for step in range(max(done, epoch * batches), (epoch + 1) * batches):
            rows, rng = order[step % batches], stream(seed, "augmentation", step)
            torch.manual_seed(rng.integers(2**63))  # for dropout
            elapsed = (step + 0.5) / (epochs * batches)
            optimiser.param_groups[0]["lr"] = float(np.interp(elapsed, [0, 0.2, 1], [0, 0.2, 0]))
            x = network_input(augmented(images[rows], flip, rng), device)
            with torch.autocast(device.type, torch.bfloat16, enabled=fast_precision(device) is not None):
                logits = network(x)
            loss = functional.cross_entropy(logits.float(), sent(labels[rows], device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            progress.advance(1)
            checkpoint.reached(done=step + 1, network=network.state_dict(), optimiser=optimiser.state_dict())
    # Embedding all images comes next, and takes a while too.
    checkpoint.save()
    network.eval()
