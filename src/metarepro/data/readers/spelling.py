"""From the cells of one file to numbers and text. What could be read in two ways stops with a message."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from metarepro.data.readers.sheets import Cells, Sheet
from metarepro.errors import InputError

MISSING = ["NA", "N/A", "#N/A", "<NA>", "NaN", "null", "-", "?"]
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Also what only resembles one, such as $12, 12 kg or a date: as categories, these would be a silent mistake.
LIKE_A_NUMBER = r"^[^\pL\d]*\d([\d.,'\s/:-]|[eET][+-]?\d)*\D*$"
MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
SET_DECIMAL = 'Set `decimal` to "." or ",", whichever marks fractions in this file.'


def spellings_of(marks: Sequence[str]) -> list[str]:
    return ["", *(spell(word) for word in marks for spell in (str, str.lower, str.upper))]


def first(mask: pa.Array) -> int | None:
    index = pc.index(mask, True).as_py()
    return None if index < 0 else int(index)


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def as_floats(values: pa.Array) -> np.ndarray:
    return np.asarray(pc.cast(values, pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def trimmed(cells: Cells) -> pa.Array:
    try:
        return pc.utf8_trim_whitespace(pc.cast(cells.values, pa.string())).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(
            f"{cells.path}: column '{cells.column}' holds {cells.values.type}, not numbers or text."
        ) from None


def is_empty(cells: Cells) -> np.ndarray:
    values = cells.values
    empty = pc.equal(trimmed(cells), "") if pa.types.is_string(values.type) else values.is_null(nan_is_null=True)
    return np.asarray(empty)


def without_empty_rows(batch: list[Cells]) -> list[Cells]:
    empty = np.ones(len(batch[0].rows), bool)
    for cells in batch:
        empty &= is_empty(cells)
        if not empty.any():
            return batch
    return [cells._replace(rows=cells.rows[~empty], values=cells.values.filter(~empty)) for cells in batch]


class Spelling:
    """Call `check_decimal_mark` after the last batch: only the whole file shows what 1,234 means."""

    def __init__(self, sheet: Sheet, decimal: str | None = None, missing: Sequence[str] | None = None) -> None:
        self.decimal, words = decimal, MISSING if missing is None else missing
        self.words = list(words)
        self.missing = pa.array(spellings_of(words))
        self.missing_numbers = [float(word) for word in words if re.match(NUMBER, word)]
        # Where each mark was first seen, and the marks that were seen where they cannot be grouping thousands.
        self.marks: dict[str, str] = {}
        self.surely_decimal = {"."} if sheet.point_is_decimal else set()

    def as_gaps(self, *words: str) -> str:
        """The setting that also takes these for gaps. It names all words, since it replaces the default."""
        return f"`missing: {json.dumps([*words, *self.words], ensure_ascii=False)}`"

    def text(self, cells: Cells) -> pa.Array:
        """Null where a value is missing."""
        text = trimmed(cells)
        is_gap = pc.is_in(text, self.missing)
        return pc.if_else(is_gap, None, text) if is_gap.true_count else text

    def holds_numbers(self, cells: Cells) -> bool | None:
        """None if every value is missing."""
        return (
            is_numeric(cells.values.type) or pc.any(pc.match_substring_regex(self.text(cells), LIKE_A_NUMBER)).as_py()
        )

    def numbers(self, cells: Cells, remedy: str) -> np.ndarray:
        """NaN where a value is missing. In `remedy`, {as_gap} stands for the setting that makes a cell a gap."""
        values = as_floats(cells.values) if is_numeric(cells.values.type) else self.parsed(cells, remedy)
        if np.isinf(values).any():
            raise InputError(f"{cells.at(int(np.isinf(values).argmax()))} is infinite. Correct it, or empty the cell.")
        return np.where(np.isin(values, self.missing_numbers), np.nan, values) if self.missing_numbers else values

    def parsed(self, cells: Cells, remedy: str) -> np.ndarray:
        text = self.text(cells)
        if self.decimal:
            other = "." if self.decimal == "," else ","
            grouping = f"[{other} '’\u00a0\u202f]"
            grouped = pc.match_substring_regex(
                text, rf"^[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{self.decimal}]\d*)?$"
            )
            text = pc.if_else(grouped, pc.replace_substring_regex(text, grouping, ""), text)
            if (index := first(pc.match_substring(text, other))) is not None:
                raise InputError(
                    f'{cells.at(index)} is not a number with `decimal: "{self.decimal}"`. Correct it, or `decimal`.'
                )
        else:
            self.note_marks(cells, text)
        with suppress(pa.ArrowInvalid):
            return as_floats(text)
        text = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
        with suppress(pa.ArrowInvalid):
            return as_floats(text)
        index = first(pc.invert(pc.match_substring_regex(text, NUMBER))) or 0
        is_grouped = not self.decimal and re.match(r"[+-]?\d{1,3}([.'’\s]\d{3})+(\.\d*)?$", text[index].as_py())
        remedy = remedy.format(as_gap=self.as_gaps(trimmed(cells)[index].as_py()))
        raise InputError(f"{cells.at(index)} is not a plain number. {SET_DECIMAL if is_grouped else remedy}")

    def note_marks(self, cells: Cells, text: pa.Array) -> None:
        for mark in {".", ","} - (self.surely_decimal & self.marks.keys()):
            marked = pc.match_substring(text, mark)
            if (index := first(marked)) is not None:
                self.marks.setdefault(mark, cells.at(index))
                if not pc.all(pc.match_substring_regex(text.filter(marked), MAYBE_THOUSANDS)).as_py():
                    self.surely_decimal.add(mark)

    def check_decimal_mark(self) -> None:
        if len(self.marks) > 1:
            # No setting reads a file in which both mark fractions.
            is_mixed = all(not re.search(r"'[+-]?[1-9]\d{0,2}[.,]\d{3}'$", self.marks[mark]) for mark in ".,")
            remedy = "Write all fractions with the same mark." if is_mixed else SET_DECIMAL
            raise InputError(f"{self.marks[',']} has a comma, and {self.marks['.']} has a point. {remedy}")
        for mark in self.marks.keys() - self.surely_decimal:
            raise InputError(f"{self.marks[mark]} may be a fraction, or may be thousands. {SET_DECIMAL}")
