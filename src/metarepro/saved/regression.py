"""Between a user's rows, in their units, and the tensors of a regression model."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from metarepro.data.readers.names import column_position, composed, similar
from metarepro.data.readers.spelling import MISSING, spellings_of
from metarepro.data.stores.table_columns import Column
from metarepro.data.tasks.encoder import Encoder
from metarepro.errors import InputError, some

PANDAS = pd.DataFrame | pd.Series


def as_array(values: Any, dtype: type | None = None) -> np.ndarray:
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    return np.asarray(values, dtype)


def gaps_in(values: pd.Series, marks: list[str]) -> np.ndarray:
    """Empty cells, and those with one of the data set's marks, as a number or as text."""
    numeric = pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce").dropna()
    gaps = values.isna() | pd.to_numeric(values, errors="coerce").isin(numeric)
    if not pd.api.types.is_numeric_dtype(values):
        gaps |= values.astype(str).str.strip().isin(spellings_of(marks))
    return gaps.to_numpy(bool)


def category_codes(column: Column, values: pd.Series) -> np.ndarray:
    """One that the table never held is coded as those that training never saw: as no category at all."""
    codes = {
        spelling(name): code for spelling in (similar, composed) for code, name in enumerate(column.categories or [])
    }
    places, names = pd.factorize(values.astype(object).map(str))
    return np.array([codes.get(composed(name), codes.get(similar(name), -1)) for name in names], float)[places]


def numbers(values: pd.Series, may_lack: np.ndarray, where: str) -> np.ndarray:
    found = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if not (is_fine := np.isfinite(found) | may_lack).all():
        row = int(is_fine.argmin())
        raise InputError(
            f"{where}, row {row}: '{values.iloc[row]}' is not a finite number. Correct it, or leave it empty."
        )
    return found


def matched(x: Any, y: Any) -> Any:
    """Outputs from pandas go with their inputs by index."""
    if not (isinstance(x, PANDAS) and isinstance(y, PANDAS)) or x.index.equals(y.index):
        return y
    if not (y.index.is_unique and x.index.isin(y.index).all()):
        raise InputError(
            "support_x and support_y have different indexes, so their rows cannot be matched. Give them the same "
            "index or, if they are in the same order, pass support_y.to_numpy()."
        )
    return y.loc[x.index]


class Columns:
    """Data frames are read by name, if the columns have names. Everything else is read by position.

    `missing` are the words and numbers that mark gaps. Only the inputs of a table, which are `filled`, may have any.
    """

    def __init__(self, entries: list[list[Any]], named: bool, missing: list[str] | None, filled: bool) -> None:
        self.marks, self.filled = MISSING if missing is None else missing, filled
        self.columns, self.named = [Column(*entry) for entry in entries], named
        self.names = [column.name for column in self.columns]
        self.encoder = Encoder(self.columns, torch.device("cpu"))

    def selected(self, values: Any, argument: str) -> pd.DataFrame:
        if isinstance(values, pd.DataFrame) and self.named and len(values):
            return values.iloc[:, [column_position(list(map(str, values)), name, argument) for name in self.names]]
        array = as_array(values, object if any(column.categories for column in self.columns) else None)
        array = array.reshape(0, len(self.names)) if not len(array) else array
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
            gaps = gaps_in(cells, self.marks)
            if gaps.any() and not self.filled:
                row = int(gaps.argmax())
                raise InputError(f"{where}, row {row}: '{cells.iloc[row]}' is not a finite number. Drop such rows.")
            values = category_codes(column, cells) if column.categories else numbers(cells, gaps, where)
            found.append(np.where(gaps, np.nan, values))
        return self.encoder.encode(torch.from_numpy(np.column_stack(found)))


class Numbers:
    """A support's outputs. Predictions take the kind of the queries, and are flat if the support's outputs were."""

    def __init__(self, columns: Columns, y: Any) -> None:
        self.columns, self.encoded = columns, columns.encode(y, "support_y")
        self.is_flat = (y.ndim if hasattr(y, "ndim") else np.ndim(y)) == 1 == len(columns.names)

    def decode(self, prediction: Tensor, x: Any) -> Any:
        values = self.columns.encoder.decode(prediction)
        if isinstance(x, PANDAS):
            frame = pd.DataFrame(values.numpy(), x.index, self.columns.names)
            return frame.iloc[:, 0] if self.is_flat else frame
        values = values[:, 0] if self.is_flat else values
        if isinstance(x, Tensor):
            return values.to(x.device, x.dtype if x.is_floating_point() else torch.float32)
        return values.numpy()
