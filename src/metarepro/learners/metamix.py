"""MetaMix (Yao et al. 2021): MAML, with an outer loss on mixtures of query and support points.

Each query is paired with a random support point. At one random layer for each task, their
activations are mixed as λ h_S + (1 − λ) h_Q, with λ ~ Beta(½, ½), and so are their targets.
"""

import torch
from torch import Tensor

from metarepro.learners.gradient import GradientSteps
from metarepro.tensors import Params, Tasks


def pick(uniform: Tensor, choices: int) -> Tensor:
    """Uniform numbers (...) to one-hot rows (..., choices)."""
    index = (uniform * choices).floor().clamp(max=choices - 1)
    return (index[..., None] == torch.arange(choices, device=uniform.device)).to(uniform.dtype)


class MetaMix(GradientSteps):
    def noise_size(self, params: Params, queries: int) -> int:
        return 2 * queries + 1

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        (support_h, support_y), (h, y) = tasks
        adapted = self.adapt(params, tasks.support)
        for_partner, for_share, for_layer = torch.special.ndtr(noise).split(y.shape[1], dim=1)
        partner = pick(for_partner, support_y.shape[1])  # (tasks, queries, support)
        share = torch.sin(torch.pi / 2 * for_share[..., None]).square()  # Beta(½, ½), by its quantiles
        is_cut = pick(for_layer, len(self.model.layers))  # (tasks, 1, layers)
        for index, layer in enumerate(self.model.layers):
            h = h + is_cut[..., index, None] * share * (partner @ support_h.to(partner.dtype) - h)
            h, support_h = layer(adapted, h), layer(adapted, support_h)
        return self.loss(h, y + share * (partner @ support_y - y))
