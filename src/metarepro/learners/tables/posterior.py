"""Adapting as exact Bayesian inference: y = mean(x) + f(x) + noise, with f a Gaussian process for each output.

k(x, x′) = features(x)·features(x′) + amplitude · exp(−½ ‖places(x) − places(x′)‖²).
"""

from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from metarepro.learners.base import Learner
from metarepro.learners.linalg import cholesky
from metarepro.tensors import Params, Points

# In units of an output's variance. It keeps rows with equal inputs from making a singular kernel.
LEAST_NOISE = 1e-6


class Prior(NamedTuple):
    """`mean` and `noise` are (tasks, outputs, points). `features` and `places` have one more axis."""

    mean: Tensor
    noise: Tensor
    features: Tensor
    places: Tensor
    # (outputs, 1)
    amplitude: Tensor

    def double(self) -> "Prior":
        """The noise may be a millionth of the kernel, which float32 would lose."""
        return Prior(*(tensor.double() for tensor in self))

    def variance(self) -> Tensor:
        return self.features.square().sum(-1) + self.amplitude + self.noise

    def kernel(self, other: "Prior") -> Tensor:
        ours, theirs = (prior.places.square().sum(-1, keepdim=True) / 2 for prior in (self, other))
        nearness = (self.places @ other.places.mT - ours - theirs.mT).exp()
        return self.features @ other.features.mT + self.amplitude[..., None] * nearness

    def root(self) -> Tensor:
        """The Cholesky factor of its points' covariance."""
        return cholesky(self.kernel(self) + self.noise.diag_embed())


class Conditioned(NamedTuple):
    params: Params
    support: Prior
    root: Tensor
    whitened: Tensor


def whiten(root: Tensor, right: Tensor) -> Tensor:
    solution: Tensor = torch.linalg.solve_triangular(root, right, upper=False)
    return solution


class Posterior(Learner):
    @abstractmethod
    def prior_at(self, params: Params, x: Tensor) -> Prior: ...

    def adapt(self, params: Params, support: Points) -> Conditioned:
        prior = self.prior_at(params, support.x).double()
        root = prior.root()
        return Conditioned(params, prior, root, whiten(root, (support.y.mT - prior.mean)[..., None]))

    def moments(self, adapted: Conditioned, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance of y, (tasks, points, outputs)."""
        prior = self.prior_at(adapted.params, x).double()
        shared = whiten(adapted.root, adapted.support.kernel(prior))
        mean, variance = prior.mean + (shared * adapted.whitened).sum(-2), prior.variance() - shared.square().sum(-2)
        return mean.mT.to(x.dtype), variance.mT.to(x.dtype)

    def predict(self, adapted: Conditioned, x: Tensor) -> Tensor:
        return self.moments(adapted, x)[0]

    def spread(self, adapted: Conditioned, x: Tensor) -> Tensor:
        return self.moments(adapted, x)[1].sqrt()
