"""Adam as a pure function, so that it compiles into one graph with the loss and its gradient."""

from dataclasses import dataclass

from torch import Tensor

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class Adam:
    rate: float | Tensor
    # Added to the gradient, as TASML's authors do.
    weight_decay: float = 0.0
    # AdamW's kind: each step takes this share of the rate off the weights, and off no bias.
    decay: float | Tensor | None = None
    clip: float | None = None
    # The rate falls in a straight line, to reach zero after this many steps.
    anneal_over: int | None = None

    def update(
        self, value: Tensor, slope: Tensor, mean: Tensor, square: Tensor, count: Tensor, is_weight: bool = True
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One tensor's next value and moments. `count` includes this step."""
        if self.weight_decay:
            slope = slope + self.weight_decay * value
        if self.clip is not None:
            slope = slope.clamp(-self.clip, self.clip)
            slope = slope * (self.clip / slope.square().sum().sqrt()).clamp(max=1)
        mean = mean.lerp(slope, 1 - FIRST_DECAY)
        square = square.lerp(slope.square(), 1 - SECOND_DECAY)
        correction = (1 - SECOND_DECAY**count).sqrt()
        size = self.rate * correction / (1 - FIRST_DECAY**count)
        left = 1 - (count - 1) / self.anneal_over if self.anneal_over else 1
        size = size * left
        if self.decay is not None and is_weight:
            value = value * (1 - self.rate * left * self.decay)
        return value - size * mean / (square.sqrt() + EPSILON * correction), mean, square
