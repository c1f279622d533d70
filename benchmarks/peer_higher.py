"""MAML on Conv-4 with `higher`, in float32: one task at a time, with channels-last memory, which is its faster layout.

Its batch norm takes the queries' own statistics, which spares it the pass over the support that ours makes.
"""

import higher
import torch
from torch import nn
from torch.nn.functional import cross_entropy

TASKS, WAYS, FILTERS = 4, 5, 64


def maml(size, images, steps, device):
    """`images` is (classes, examples, side, side, 3) bytes."""
    images = torch.as_tensor(images, device=device)
    blocks = [
        layer
        for inputs in (3, FILTERS, FILTERS, FILTERS)
        for layer in (
            nn.Conv2d(inputs, FILTERS, 3, padding=1, bias=False),
            nn.BatchNorm2d(FILTERS, track_running_stats=False),
            nn.ReLU(),
            nn.MaxPool2d(2),
        )
    ]
    network = nn.Sequential(*blocks, nn.Flatten(), nn.Linear(FILTERS * (size.side // 16) ** 2, WAYS))
    network.to(device, memory_format=torch.channels_last)
    outer = torch.optim.Adam(network.parameters(), 1e-3)
    inner = torch.optim.SGD(network.parameters(), size.inner_rate)

    def labelled(part):
        x = (part.flatten(0, 1).permute(0, 3, 1, 2) - 128.0) / 64
        return x, torch.arange(WAYS, device=device).repeat_interleave(part.shape[1])

    def advance():
        for _ in range(steps):
            outer.zero_grad()
            for _ in range(TASKS):
                classes, examples = torch.randperm(len(images))[:WAYS], torch.randperm(images.shape[1])
                episode = images[classes[:, None], examples[: size.shots + size.queries]]
                support, query = map(labelled, episode.tensor_split([size.shots], dim=1))
                with higher.innerloop_ctx(network, inner, copy_initial_weights=False) as (model, optimiser):
                    for _ in range(size.inner_steps):
                        optimiser.step(cross_entropy(model(support[0]), support[1]))
                    loss = cross_entropy(model(query[0]), query[1])
                    (loss / TASKS).backward()
            outer.step()
        return loss.item()

    return advance
