"""LAVA (Algorithm 1): adapt to each support point alone, then average by curvature.

θᵢ = θ − α ∇L(θ; xᵢ, yᵢ),   H̃ᵢ = Hᵢ(θᵢ) + εI,   θ′ = (Σ H̃ᵢ)⁻¹ Σ H̃ᵢ θᵢ.
The paper's factor 1 / (1 + ε) cancels.
"""

from dataclasses import dataclass

import torch

from metarepro.learners.curvature import hessian_factors
from metarepro.learners.gradient import GradientSteps
from metarepro.learners.linalg import damped, ridge, solve
from metarepro.tensors import Params, Points


@dataclass(kw_only=True)
class Lava(GradientSteps):
    damping: float

    def adapt(self, params: Params, support: Points) -> Params:
        return params | {"context": self.on_context, "head": self.on_head}[self.part](params, support)

    def on_context(self, params: Params, support: Points) -> Params:
        """θᵢ is (tasks, points, context), and Hᵢ = FᵢᵀFᵢ is never formed."""
        tasks, points = support.x.shape[:2]
        each_alone = Points(*(tensor.reshape(tasks * points, 1, -1) for tensor in support))
        estimates = super().adapt(params, each_alone)["context"].reshape(tasks, points, -1)
        factors = hessian_factors(self.model, params | {"context": estimates}, support.x)
        projected = (factors * estimates[:, :, None]).sum(-1).reshape(tasks, -1, 1)
        stacked = factors.flatten(1, 2)
        precision = damped(stacked.mT @ stacked, points * self.damping)
        weighted = stacked.mT @ projected + self.damping * estimates.sum(1)[..., None]
        return {"context": solve(precision, weighted).mT}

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
