"""A column of `order`: numbers, or dates. Unless they are ISO dates, only the whole column shows how to read them."""

import re
import warnings
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format
from pyarrow import compute as pc

from metarepro.data.readers.columns import Gathered
from metarepro.data.readers.sheets import Cells, cell_text
from metarepro.data.readers.spelling import Spelling, as_floats, first
from metarepro.errors import InputError

ISO, NO_DATES = "ISO8601", "number"
PLAIN = r"[+-]?\d*[.,]?\d*([eE][+-]?\d+)?"
YEARS = range(1900, 2100)
# Pandas guesses none of these: short years, months without a day, and times without a date.
FIELDS = ["dmy", "mdy", "ymd", "dmY", "mdY", "dby", "dbY", "dBy", "bdy", "mY", "my", "ym", "bY", "BY", "Yb", "by", "By"]
CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H.%M", "%H.%M.%S", "%I:%M %p", "%I:%M:%S %p", "%I %p"]
DAYS = [mark.join(f"%{field}" for field in fields) for fields in FIELDS for mark in ["/", ".", "-", " ", ""]]
UNGUESSED = [*DAYS, *map(" ".join, product(DAYS, CLOCKS)), *CLOCKS, "%b", "%B"]
# Numbers that sort wrongly if they are dates. The first kind is hardly anything else; the second may be codes.
SURE_DIGITS = ["%m.%Y", *map("".join, product(["%d%m%Y", "%m%d%Y"], ["", "%H", "%H%M", "%H%M%S"]))]
DOUBTFUL_DIGITS = ["%m%Y", "%d%m%y", "%m%d%y", "%y%m%d"]
# Counters and spreadsheets' day numbers also fit short years, but then run through a century.
LONGEST_SPAN = pd.Timedelta(days=31 * 366).total_seconds()
# A column that is dates but for a few mistakes must not pass as numbers.
MOSTLY = 0.9
SAMPLE = 200


def with_lost_zeros(text: pa.Array, written: str) -> pa.Array:
    """What was once held as a number has lost them: 1022021 is 01022021, and 10.202 is 10.2020."""
    if re.fullmatch(r"(%[YymdHMS])+", written):
        text = pc.replace_substring_regex(text, r"\.0$", "")
        return pc.utf8_lpad(text, len(written) + 2 * written.count("Y"), "0")
    if written == "%m.%Y":
        return pc.replace_substring_regex(pc.replace_substring_regex(text, r"\.2$", ".200"), r"(\.\d{3})$", r"\10")
    return text


def seconds(text: pa.Array, written: str) -> np.ndarray:
    """In UTC if they name a zone. NaN where one is missing, or is written otherwise."""
    if written == ISO:
        # Arrow reads the commonest kinds many times faster, but is slow to fail, so it tries a few first.
        with suppress(pa.ArrowInvalid):
            pc.cast(text[:SAMPLE], pa.timestamp("s"))
            return as_floats(pc.cast(pc.cast(text, pa.timestamp("s")), pa.int64()))
    try:
        times = pd.to_datetime(with_lost_zeros(text, written).to_pandas(), format=written, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"`date_format` cannot be used: {error}") from None
    return np.asarray((times - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds())


def plausible_seconds(text: pa.Array, written: str) -> np.ndarray:
    found = seconds(text, written)
    earliest, latest = (pd.Timestamp(year, 1, 1).timestamp() for year in (YEARS.start, YEARS.stop))
    return np.where((earliest <= found) & (found < latest), found, np.nan)


def formats_like(example: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        guessed = filter(None, (guess_datetime_format(example, dayfirst) for dayfirst in (True, False)))
        # The first date may not show whether its month is short (May), or which field is the day.
        own = [one.replace(*swap) for one in guessed for swap in [("%b", "%B"), ("%B", "%b")]]
    own += [re.sub(r"^(%[dm])(\W)(%[dm])", r"\3\2\1", one) for one in own]
    marks = re.sub(r"\w", "", example)
    alike = [one for one in UNGUESSED if re.sub(r"%\w", "", one) == marks]
    return [one for one in dict.fromkeys(own + alike) if not re.match(r"%Y\W?%d", one)]


def as_iso(text: pa.Array) -> pa.Array:
    """Quarters (2024Q3, Q3 2024) and weeks (2024-W05) become other times in the same order."""
    text = pc.replace_substring_regex(text, r"^(\d{4})-?W([0-5]\d)$", r"\1-01-01T00:\2")
    text = pc.replace_substring_regex(text, r"^(\d{4})[ /-]?[Qq]([1-4])$", r"\1-0\2")
    return pc.replace_substring_regex(text, r"^[Qq]([1-4])[ /-]?(\d{4})$", r"\2-0\1")


def same_order(one: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(np.unique(one, return_inverse=True)[1], np.unique(other, return_inverse=True)[1])


def spread_sample(count: int) -> np.ndarray:
    return np.arange(0, count, count // SAMPLE + 1)


class Times(Gathered):
    """Call `settle` after the last batch. `date_format` is for the columns that it fits, or for the only one."""

    def __init__(self, name: str, file: Path, date_format: str | None, is_alone: bool) -> None:
        super().__init__(name, ["number", "date", "undecided"], file)
        self.date_format, self.is_alone, self.written = date_format, is_alone, ISO
        # Where the values of an undecided column first appear in each batch. Its file holds places among them.
        self.examples: list[Cells] = []
        self.count, self.start = 0, ""

    def decide(self, example: pa.Array) -> None:
        given = self.date_format not in (None, NO_DATES)
        if given and (self.is_alone or not np.isnan(seconds(example, str(self.date_format))[0])):
            self.kind, self.written = "date", str(self.date_format)
        elif re.fullmatch(PLAIN, example[0].as_py()):
            self.kind = "number"
        else:
            self.kind = "undecided" if np.isnan(seconds(example, ISO)[0]) else "date"

    def converted(self, cells: Cells, spelling: Spelling) -> np.ndarray:
        if self.kind == "number":
            return self.measured(cells, spelling)
        text = spelling.text(cells)
        if self.kind is None:
            if (index := first(text.is_valid())) is None:
                return np.full(len(text), np.nan)
            self.start = f"{cells.path}, column '{self.name}'"
            self.decide(text[index : index + 1])
            return self.converted(cells, spelling)
        if self.kind == "undecided":
            return self.places(cells, text)
        written = ISO if pa.types.is_temporal(cells.values.type) else self.written
        values = seconds(text, written)
        if (index := first(pc.and_(pa.array(np.isnan(values)), text.is_valid()))) is not None:
            raise InputError(
                f"{cells.at(index)} is not a date like {'2024-01-31 13:00' if written == ISO else written}. Write all "
                f"dates alike{'' if written == ISO else ', or correct `date_format`'}."
            )
        return values

    def places(self, cells: Cells, text: pa.Array) -> np.ndarray:
        encoded = text.dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy()
        distinct, firsts = np.unique(codes, return_index=True)
        self.examples.append(cells._replace(rows=cells.rows[firsts[distinct >= 0]], values=encoded.dictionary))
        before, self.count = self.count, self.count + len(encoded.dictionary)
        return np.where(codes < 0, np.nan, before + codes)

    def example_at(self, index: int) -> str:
        for cells in self.examples:
            if index < len(cells.rows):
                break
            index -= len(cells.rows)
        return cells.at(index)

    def settle(self) -> str | None:
        """Returns the format, if it had to be found."""
        if self.kind == "undecided":
            keys, (written, times) = np.arange(self.count), self.reading_of_text()
        elif self.kind == "number" and self.date_format != NO_DATES and (found := self.reading_of_numbers()):
            keys, written, times = found
        else:
            return None
        self.kind = "date"
        np.append(times, np.nan)[np.searchsorted(keys, self.values())].tofile(self.file)
        return written

    def reading_of_text(self) -> tuple[str, np.ndarray]:
        text = as_iso(pa.concat_arrays([cells.values for cells in self.examples]))
        sample = text.take(spread_sample(len(text)))
        formats = [ISO, *formats_like(text[0].as_py())]
        shares = {one: np.isfinite(seconds(sample, one)).mean() for one in formats}
        readings = {one: seconds(text, one) for one, share in shares.items() if share == max(shares.values()) > 0}
        if not readings:
            raise InputError(
                f"{self.example_at(0)} is not a number or a known kind of date. If it is a date, set `date_format` to "
                'the way that it is written, such as "%d/%m/%Y %H:%M". If it is not, number these values in order.'
            )
        best = max(readings, key=lambda one: np.isfinite(readings[one]).sum())
        if (unread := np.isnan(readings[best])).any():
            raise InputError(
                f"{self.example_at(int(unread.argmax()))} is not a date like {best}, as others in the column are. "
                "Write all dates alike."
            )
        return self.only_reading(readings, self.example_at(0))

    def reading_of_numbers(self) -> tuple[np.ndarray, str, np.ndarray] | None:
        """The distinct numbers, and the format and times of the dates that they are, if those sort otherwise."""
        values = self.values()

        def as_text(numbers: np.ndarray) -> pa.Array:
            return pa.array([cell_text(number) for number in numbers.tolist()], pa.string())

        def fits(sample: pa.Array, written: str) -> bool:
            # Zeros that were lost at the front are one at most, and 1.2 alone is no month.
            if written == "%m.%Y":
                is_whole = pc.any(pc.match_substring_regex(sample, r"\.\d{4}$")).as_py()
            else:
                is_whole = pc.max(pc.utf8_length(sample)).as_py() >= len(written) + 2 * written.count("Y") - 1
            if not is_whole or np.isfinite(times := plausible_seconds(sample, written)).mean() < MOSTLY:
                return False
            return "%y" not in written or np.nanmax(times) - np.nanmin(times) <= LONGEST_SPAN

        known = values[np.isfinite(values)]
        sample = as_text(np.unique(known[np.random.default_rng(0).integers(len(known), size=10 * SAMPLE)]))
        sure = [one for one in SURE_DIGITS if fits(sample, one)]
        doubtful = [] if sure or fits(sample, "%Y%m") else [one for one in DOUBTFUL_DIGITS if fits(sample, one)]
        if not (sure or doubtful):
            self.refuse_dates_as_decimals(sample.to_pylist())
            return None
        keys = np.unique(known)
        text = as_text(keys)
        readings = {one: plausible_seconds(text, one) for one in sure or doubtful}
        best = max(readings, key=lambda one: np.isfinite(readings[one]).sum())
        unread = np.isnan(readings[best])
        if unread.any():
            raise InputError(
                f"{self.start}: '{text[int(unread.argmax())]}' is not a date like {best}, as others in the column are. "
                f"Correct it, or set `date_format: {NO_DATES}` if they are no dates."
            )
        written, times = self.only_reading(readings | ({} if sure else {NO_DATES: keys}), f"{self.start}: '{text[0]}'")
        return None if same_order(keys, times) else (keys, written, times)

    def refuse_dates_as_decimals(self, sample: list[str]) -> None:
        """As numbers, the month 2021.2 comes after 2021.11, and the week 52.2021 after 1.2022."""
        fractions = {text.partition(".")[2] for text in sample}
        are_months = all(re.fullmatch(r"(19|20)\d\d\.([1-9]|1[12])", text) for text in sample)
        are_weeks = all(re.fullmatch(r"[1-9]\d{0,2}\.(19|20)\d\d?", text) for text in sample)
        if (are_months and {"2", "11"} <= fractions) or (
            are_weeks and len(fractions) > 1 and max(map(len, fractions)) == 4
        ):
            raise InputError(
                f"{self.start}: '{sample[-1]}' may be a number, or part of a year. Write dates as 2024-01 or 2024-W05, "
                f"or set `date_format: {NO_DATES}` if they are no dates."
            )

    @staticmethod
    def only_reading(readings: dict[str, np.ndarray], example: str) -> tuple[str, np.ndarray]:
        """Only the order counts, so readings that agree on it are one."""
        whole = {written: times for written, times in readings.items() if not np.isnan(times).any()}
        (written, times), *others = whole.items()
        if not all(same_order(times, other) for _, other in others):
            choices = " or ".join(f'"{one}"' for one in whole)
            raise InputError(
                f"{example} and the rest of its column can be read in ways that order the rows differently. "
                f"Set `date_format` to {choices}, whichever is right."
            )
        return written, times
