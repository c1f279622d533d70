"""A plugin with modules and learners of the kinds that users write."""

import random

import numpy as np
import torch
from torch import nn

from metarepro.learners.base import Learner
from metarepro.plugins import register_network


@register_network("plain")
def plain(inputs, outputs, middle=list):
    return nn.Sequential(nn.Linear(inputs, 8), *middle(), nn.ReLU(), nn.Linear(8, outputs))


@register_network("normalised")
def normalised(inputs, outputs):
    return plain(inputs, outputs, lambda: [nn.BatchNorm1d(8, momentum=0.3)])


@register_network("dropping")
def dropping(inputs, outputs):
    return plain(inputs, outputs, lambda: [nn.BatchNorm1d(8), nn.Dropout(0.3)])


@register_network("assorted", width=4)
class Assorted(nn.Module):
    """A head that is defined first, a random buffer, one of integers, a frozen weight, a tied one and a lazy one."""

    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.last, self.first = nn.Linear(width, outputs), nn.LazyLinear(width)
        self.register_buffer("waves", torch.randn(inputs, width))
        self.register_buffer("order", torch.randperm(width), persistent=False)
        self.attention, self.again = nn.MultiheadAttention(2, 1, batch_first=True), self.first
        self.scale, self.frozen = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.randn(width), False)

    def forward(self, x):
        tokens = self.again(self.first((x @ self.waves).sin()[:, self.order])).view(len(x), -1, 2)
        return self.last(
            self.scale * self.attention(tokens, tokens, tokens, need_weights=False)[0].flatten(1) + self.frozen
        )


class Recurrent(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.cells, self.out = nn.LSTM(1, 4, batch_first=True), nn.Linear(4, outputs)

    def forward(self, x):
        return self.out(self.cells(x.repeat(1, 2)[..., None])[0][:, -1])


class Viewed(nn.Module):
    def forward(self, x):
        return x.view(len(x), -1)


@register_network("tiny_images")
def tiny_images(inputs, outputs):
    layers = [nn.Conv2d(inputs, 4, 3, 2), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(2)]
    return nn.Sequential(*layers, Viewed(), nn.Dropout(0.1))


# For golden results. A bias below batch norm has a gradient of mere rounding, which Adam would magnify.
@register_network("steady")
def steady(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8, bias=False), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, outputs))


@register_network("steady_images")
def steady_images(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, 2, 7, 7, bias=False), nn.BatchNorm2d(2), nn.Tanh())


def positive(inputs, outputs):
    return nn.Sequential(plain(inputs, outputs), nn.Softplus())


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs)


def mixing(inputs, outputs):
    return plain(inputs, outputs, lambda: [nn.Softmax(0)])


def spectral(inputs, outputs):
    return nn.Sequential(nn.utils.spectral_norm(nn.Linear(inputs, 8)), plain(8, outputs))


def too_wide(inputs, outputs):
    return plain(inputs, outputs + 1)


def without_context(inputs, outputs):
    return plain(1, outputs)


def forgotten(inputs, outputs):
    plain(inputs, outputs)


class Scaled(Learner):
    def adapt(self, params, support):
        slope = self.gradient(params, support)["context"]
        return params | {"context": params["context"] - 0.1 * self.scaled(slope)}


class Reading(Scaled):
    def scaled(self, slope):
        return slope / max(1, slope.abs().max().item())


class Masking(Scaled):
    def scaled(self, slope):
        return slope / (1 + slope[slope > 0].sum())


class Sampling(Scaled):
    def scaled(self, slope):
        return torch.distributions.Normal(slope, 0.5).rsample()


class Gambling(Scaled):
    def scaled(self, slope):
        return slope * np.random.rand() * random.random()


class Counting(Scaled):
    calls = 0

    def scaled(self, slope):
        self.calls += 1
        return slope / self.calls


class Mistaken(Scaled):
    def scaled(self, slope):
        return slope @ torch.ones(7, 7)
