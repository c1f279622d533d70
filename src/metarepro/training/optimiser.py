"""Adam as a pure function, so that it compiles into one graph with the loss and its gradient."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8


class Pace(NamedTuple):
    """What one step's updates share."""

    size: Tensor
    epsilon: Tensor
    retained: Tensor | float | None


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

    def pace(self, count: Tensor) -> Pace:
        """`count` includes this step."""
        correction = (1 - SECOND_DECAY**count).sqrt()
        left = 1 - (count - 1) / self.anneal_over if self.anneal_over else 1
        retained = None if self.decay is None else 1 - self.rate * left * self.decay
        return Pace(self.rate * correction / (1 - FIRST_DECAY**count) * left, EPSILON * correction, retained)

    def update(
        self, value: Tensor, slope: Tensor, mean: Tensor, square: Tensor, pace: Pace, is_weight: bool = True
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One tensor's next value and moments."""
        if self.weight_decay:
            slope = slope + self.weight_decay * value
        if self.clip is not None:
            slope = slope.clamp(-self.clip, self.clip)
            slope = slope * (self.clip / slope.square().sum().sqrt()).clamp(max=1)
        mean = mean.lerp(slope, 1 - FIRST_DECAY)
        square = square.lerp(slope.square(), 1 - SECOND_DECAY)
        if pace.retained is not None and is_weight:
            value = value * pace.retained
        return value - pace.size * mean / (square.sqrt() + pace.epsilon), mean, square
