"""Between a user's rows, in their units, and the tensors of a regression model."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from metarepro.data.readers.names import column_position, composed, similar
from metarepro.data.stores.table_columns import Column
from metarepro.data.tasks.encoder import Encoder
from metarepro.errors import InputError, some


def as_array(values: Any, dtype: type | None = None) -> np.ndarray:
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    return np.asarray(values, dtype)


def category_codes(column: Column, values: pd.Series, where: str) -> np.ndarray:
    names = column.categories or []
    codes = {spelling(name): code for spelling in (similar, composed) for code, name in enumerate(names)}
    found = values.map(lambda value: codes.get(composed(str(value)), codes.get(similar(str(value)), -1))).to_numpy(
        float
    )
    if column.indicated and (found < 0).any():
        row = int(found.argmin())
        raise InputError(f"{where}, row {row}: '{values.iloc[row]}' is not one of its categories, {some(names, 20)}.")
    return found


def numbers(values: pd.Series, where: str) -> np.ndarray:
    found = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(found).all():
        row = int(np.isfinite(found).argmin())
        raise InputError(f"{where}, row {row}: '{values.iloc[row]}' is not a finite number. Drop or fill such rows.")
    return found


class Columns:
    """Data frames are read by name, if the columns have names. Everything else is read by position."""

    def __init__(self, entries: list[list[Any]], named: bool) -> None:
        self.columns, self.named = [Column(*entry) for entry in entries], named
        self.names = [column.name for column in self.columns]
        self.encoder = Encoder(self.columns, torch.device("cpu"))

    def selected(self, values: Any, argument: str) -> pd.DataFrame:
        if isinstance(values, pd.DataFrame) and self.named:
            return values.iloc[:, [column_position(list(map(str, values)), name, argument) for name in self.names]]
        array = as_array(values, object if any(column.categories for column in self.columns) else None)
        array = array[:, None] if array.ndim == 1 == len(self.names) else array
        if array.shape[1:] != (len(self.names),):
            raise InputError(
                f"{argument} has shape {array.shape}. Give (rows, {len(self.names)}), for {some(self.names, 20)}."
            )
        return pd.DataFrame(array)

    def encode(self, values: Any, argument: str) -> Tensor:
        frame, found = self.selected(values, argument), []
        for index, column in enumerate(self.columns):
            cells, where = frame.iloc[:, index], f"{argument}, column '{column.name}'"
            found.append(category_codes(column, cells, where) if column.categories else numbers(cells, where))
        return self.encoder.encode(torch.from_numpy(np.column_stack(found)))


class Numbers:
    """A support's outputs. Predictions take the kind of the queries, and are flat if the support's outputs were."""

    def __init__(self, columns: Columns, y: Any) -> None:
        self.columns, self.encoded = columns, columns.encode(y, "support_y")
        self.is_flat = (y.ndim if hasattr(y, "ndim") else np.ndim(y)) == 1

    def decode(self, prediction: Tensor, x: Any) -> Any:
        values = self.columns.encoder.decode(prediction)
        if isinstance(x, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(values.numpy(), x.index, self.columns.names)
            return frame.iloc[:, 0] if self.is_flat else frame
        values = values[:, 0] if self.is_flat else values
        if isinstance(x, Tensor):
            return values.to(x.device, x.dtype if x.is_floating_point() else torch.float32)
        return values.numpy()
