"""Applying the encoding of columns to tensors, in training and in a saved model alike."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from metarepro.data.stores.table_columns import Column

# Beside the codes of categories, which start at 0.
NUMBER, GAP = -1, -2


def features_of(column: Column) -> Iterator[tuple[int, float, float]]:
    """The code, mean and spread of each."""
    yield from ((code, column.mean, column.spread) for code in column.indicated or [NUMBER])
    if column.is_flagged:
        yield GAP, 0.0, 1.0


class Encoder:
    def __init__(self, columns: Sequence[Column], device: torch.device) -> None:
        features = [(position, *one) for position, column in enumerate(columns) for one in features_of(column)]
        positions, self.codes, self.means, self.spreads = torch.tensor(features, dtype=torch.float64, device=device).T
        self.positions, self.width, self.is_indicator = positions.long(), len(features), self.codes >= 0
        self.factors = torch.where(self.spreads > 0, 1 / self.spreads, 0)

    def encode(self, values: Tensor) -> Tensor:
        """float64 (..., columns) to float32 (..., width)."""
        if self.width > values.shape[-1]:
            values = values[..., self.positions]
            values = torch.where(self.is_indicator, values == self.codes, values)
            values = torch.where(self.codes == GAP, values.isnan(), values)
        return ((values - self.means) * self.factors).nan_to_num().float()

    def decode(self, encoded: Tensor) -> Tensor:
        """For columns of numbers."""
        return encoded * self.spreads + self.means
