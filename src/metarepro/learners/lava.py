"""LAVA (Algorithm 1): adapt to each support point alone, then average by curvature.

θᵢ = θ − α ∇L(θ; xᵢ, yᵢ),   H̃ᵢ = Hᵢ(θᵢ) + εI,   θ′ = (Σ H̃ᵢ)⁻¹ Σ H̃ᵢ θᵢ.
The paper's factor 1 / (1 + ε) cancels.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from metarepro.learners.curvature import hessian_factors
from metarepro.learners.gradient import GradientSteps
from metarepro.learners.linalg import ridge
from metarepro.tensors import Params, Points


@dataclass(kw_only=True)
class Lava(GradientSteps):
    damping: float | Tensor

    def adapt(self, params: Params, support: Points) -> Params:
        return params | {"context": self.on_context, "head": self.on_head}[self.part](params, support)

    def on_context(self, params: Params, support: Points) -> Params:
        """θᵢ is (tasks, points, context). With Hᵢ = FᵢᵀFᵢ and θ̄ the mean of the θᵢ, θ′ − θ̄ is the ridge
        regression of Fᵢ(θᵢ − θ̄) on the Fᵢ, so no Hessian is formed, and a low rank makes the system small.
        """
        params = self.model.with_statistics(params, support.x)
        estimates = params["context"].expand(*support.x.shape[:-1], -1)

        def own_losses(contexts: Tensor) -> Tensor:
            prediction = self.model(params | {"context": contexts}, support.x)
            return self.loss(prediction[..., None, :], support.y[..., None, :]).sum()

        for _ in range(self.inner_steps):
            estimates = estimates - self.rate(params, "context") * torch.func.grad(own_losses)(estimates)
        factors = hessian_factors(self, params | {"context": estimates}, support.x)
        centre = estimates.mean(1, keepdim=True)
        projected = (factors * (estimates - centre)[:, :, None]).sum(-1).flatten(1)[..., None]
        change = ridge(factors.flatten(1, 2), projected, support.x.shape[1] * self.damping)
        return params | {"context": centre + change.mT}

    def on_head(self, params: Params, support: Points) -> Params:
        """With features φᵢ and c = 2 / outputs, θᵢ = θ − φᵢ dᵢᵀ and Hᵢ = c φᵢφᵢᵀ ⊗ I.

        So θ − θ′ = (cΦᵀΦ + nεI)⁻¹ Σ (c‖φᵢ‖² + ε) φᵢ dᵢᵀ, which is one ridge regression.
        """
        features = self.model.features(params, support.x)
        residuals = self.model.layers[-1](params, features) - support.y
        features = torch.nn.functional.pad(features, (0, 1), value=1.0)
        scale, rate = 2 / self.model.outputs, self.rate(params, "head.weight")
        curvatures = scale * features.square().sum(-1, keepdim=True)
        moves = sum(rate * residuals * (1 - rate * curvatures) ** step for step in range(self.inner_steps))
        penalty = features.shape[1] * self.damping / scale
        change = ridge(features, (curvatures + self.damping) * moves, penalty)
        return {
            "head.weight": params["head.weight"] - change[:, :-1],
            "head.bias": params["head.bias"] - change[:, -1:],
        }
