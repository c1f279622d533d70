"""CSV, TSV, Excel and Parquet files, read alike: find the header, then give the cells in batches."""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import date
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from metarepro.data.readers.formats import encoding_of, ending, is_compressed, not_text, opened, refuse_foreign_table
from metarepro.data.readers.names import column_position, folded
from metarepro.errors import InputError, some

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARCHIVES = (".tar", ".tgz", ".7z", ".rar")
ROWS_ABOVE_HEADER = 100
CELLS_PER_BATCH = 2**20
# A workbook is unpacked in memory, to about twenty times its size.
LARGEST_WORKBOOK = 100 * 10**6


class Cells(NamedTuple):
    """Some of one column. `rows` are numbered as a spreadsheet shows them."""

    path: Path
    column: str
    rows: np.ndarray
    values: pa.Array

    def at(self, index: int) -> str:
        return f"{self.path}, row {self.rows[index]}, column '{self.column}': '{self.values[index]}'"


class Header(NamedTuple):
    matches: int
    row: int
    columns: list[str]


def likeliest_header(rows: Iterable[list[str]], wanted: Sequence[str]) -> Header:
    """The first row with the most of the `wanted` names, so that a title may come before it."""
    names = set(map(folded, wanted))
    headers = (
        Header(len(names & set(map(folded, cells))), row, [cell.strip() for cell in cells])
        for row, cells in enumerate(islice(rows, ROWS_ABOVE_HEADER), 1)
    )
    return max(headers, key=likelihood, default=Header(0, 0, []))


def likelihood(header: Header) -> tuple[int, int]:
    return header.matches, sum(map(bool, header.columns))


class Sheet(ABC):
    path: Path
    header: Header
    # Whether 1.234 is surely a fraction here, and not a thousand and more.
    point_is_decimal = True
    encoding = "utf-8"

    def position(self, name: str) -> int:
        return column_position(self.header.columns, name, self.path)

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header.columns)

    def notes(self) -> list[str]:
        """Another code page would be read as this one, and its letters would come out wrong."""
        advice = "If names look wrong, save it as UTF-8."
        return [f"{self.path.name} is read as Windows-1252. {advice}"] if "1252" in self.encoding else []

    @abstractmethod
    def arrays(self, positions: list[int]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        """Row numbers, and an array for each of `positions`, which are distinct."""

    def batches(self, names: Sequence[str]) -> Iterator[list[Cells]]:
        positions = list(map(self.position, names))
        distinct = list(dict.fromkeys(positions))
        for rows, arrays in self.arrays(distinct):
            found = dict(zip(distinct, arrays, strict=True))
            yield [Cells(self.path, name, rows, found[at]) for name, at in zip(names, positions, strict=True)]

    def records(self, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Row by row and as text, for small files."""
        for batch in self.batches(names):
            for row, *cells in zip(batch[0].rows, *(cells.values.to_pylist() for cells in batch), strict=True):
                yield row, list(map(cell_text, cells))


class TextSheet(Sheet):
    def __init__(self, path: Path, wanted: Sequence[str], content: bytes | None = None) -> None:
        """With `content`, `path` only names the file."""
        self.path, self.content = path, content
        with self.open() as file:
            self.encoding = encoding_of(file, path)
        headers = {separator: likeliest_header(self.rows(separator), wanted) for separator in SEPARATORS}
        self.separator = max(headers, key=lambda separator: likelihood(headers[separator]))
        self.header, self.point_is_decimal = headers[self.separator], self.separator == ","

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return opened(self.path) if self.content is None else io.BytesIO(self.content)

    def lines(self) -> Iterator[str]:
        with self.open() as content, io.TextIOWrapper(content, encoding=self.encoding) as file:
            try:
                yield from file
            except UnicodeError:
                raise not_text(self.path) from None

    def rows(self, separator: str) -> Iterator[list[str]]:
        """Line by line, since a title may hold a stray quote."""
        for line in self.lines():
            try:
                yield next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:
                # Under the wrong separator, a wide row is one cell, and too long.
                yield []

    def records(self, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Files this small are often typed, and their rows may stop short."""
        positions, row = list(map(self.position, names)), self.header.row
        try:
            for cells in csv.reader(islice(self.lines(), row, None), delimiter=self.separator, skipinitialspace=True):
                # An unclosed quote takes in the rest of the file, up to its last line break.
                if cells and cells[-1].endswith("\n") and self.holds_rows(cells[-1]):
                    raise self.unclosed_quote(row + 1)
                yield (row := row + 1), [cells[at] if at < len(cells) else "" for at in positions]
        except csv.Error:
            raise self.unclosed_quote(row + 1) from None

    def unclosed_quote(self, row: int) -> InputError:
        return InputError(f"{self.path}, row {row} opens a quote and does not close it. Close it.")

    def holds_rows(self, cell: str) -> bool:
        """A printed array also has line breaks, and is no rows."""
        lines = [] if cell.startswith(("[", "array([", "tensor([")) else cell.splitlines()[1:]
        return any(line.count(self.separator) == len(self.header.columns) - 1 for line in lines)

    def arrays(self, positions: list[int]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        names = [str(index) for index in range(len(self.header.columns))]
        included = list(dict.fromkeys(names[at] for at in [*positions, -1]))
        blank: list[int] = []
        ragged = []

        def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
            if row.text.strip(self.separator + " \t"):
                ragged.append(row)
                return "error"
            blank.append(row.number - len(blank))
            return "skip"

        reading = {"skip_rows": self.header.row, "block_size": 2**20 * min(1 + len(names) // 32, 16)}
        # Arrow reads UTF-8 itself, and has Python decode the rest.
        encoding = self.encoding.removesuffix("-sig")
        parsing = {"ignore_empty_lines": False, "newlines_in_values": True, "invalid_row_handler": skip_if_blank}
        first = self.header.row + 1
        try:
            with self.open() as file:
                for batch in arrow_csv.open_csv(
                    file,
                    arrow_csv.ReadOptions(column_names=names, use_threads=False, encoding=encoding, **reading),
                    arrow_csv.ParseOptions(delimiter=self.separator, **parsing),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=included),
                ):
                    rows = np.arange(first, first := first + len(batch))
                    rows += np.searchsorted(blank, rows, side="right")
                    # Arrow takes all that follows an unclosed quote in the last column as one cell.
                    if len(batch) and self.holds_rows(batch[names[-1]][-1].as_py()):
                        raise self.unclosed_quote(rows[-1])
                    yield rows, batch.columns[: len(positions)]
        except (pa.ArrowInvalid, UnicodeError) as error:
            if ragged:
                raise InputError(
                    f"{self.path}, row {ragged[0].number} has {ragged[0].actual_columns} cells, and the header has "
                    f"{len(names)}. Complete or remove the row, and quote cells that hold {self.separator!r}."
                ) from None
            if isinstance(error, UnicodeError) or "UTF8" in str(error):
                raise not_text(self.path) from None
            raise InputError(f"Cannot read {self.path}: {error}") from None


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, date) else "" if value is None else str(value)


class Workbook(Sheet):
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self.path = path
        if path.stat().st_size > LARGEST_WORKBOOK:
            raise InputError(f"{path} is over the {LARGEST_WORKBOOK // 10**6} MB limit for workbooks. Save it as CSV.")
        try:
            with CalamineWorkbook.from_path(path) as book:
                sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
                tabs = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
        except CalamineError as error:
            raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again.") from None
        headers = {name: likeliest_header((list(map(cell_text, row)) for row in tabs[name]), wanted) for name in tabs}
        best = max(headers, key=lambda name: likelihood(headers[name]))
        self.header, self.grid = headers[best], tabs[best]
        alike = [name for name in tabs if headers[name].matches == self.header.matches > 0]
        if len(alike) > 1:
            raise InputError(
                f"{path} has these columns on the sheets {some(alike)}. Save each that you want as a file."
            )

    def arrays(self, positions: list[int]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        body = self.grid[self.header.row :]
        arrays = [pa.array([cell_text(row[at]) for row in body], pa.string()) for at in positions]
        yield np.arange(len(body)) + self.header.row + 1, arrays


class ParquetSheet(Sheet):
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.file = parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False)
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{path} is not a whole Parquet file ({error}). Write it again.") from None
        self.header = Header(0, 0, self.file.schema_arrow.names)

    def list_columns(self) -> list[str]:
        return [field.name for field in self.file.schema_arrow if hasattr(field.type, "value_field")]

    def arrays(self, positions: list[int]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        names, first = [self.header.columns[at] for at in positions], 1
        size = 4096 if self.list_columns() else max(8192, CELLS_PER_BATCH // len(names))
        try:
            for batch in self.file.iter_batches(size, columns=names, use_threads=False):
                yield np.arange(first, first := first + len(batch)), [batch[name] for name in names]
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{self.path} is damaged ({error}). Write it again.") from None


def open_sheet(path: Path, wanted: Sequence[str]) -> Sheet:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name the file itself.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Save it again, or remove it.")
    refuse_foreign_table(path)
    is_parquet, is_workbook = ending(path) in (".parquet", ".pq"), ending(path) in WORKBOOKS
    if ending(path) in ARCHIVES or (is_compressed(path) and (is_parquet or is_workbook)):
        raise InputError(f"{path} is packed, and only one text file is read that way. Unpack it.")
    return ParquetSheet(path) if is_parquet else Workbook(path, wanted) if is_workbook else TextSheet(path, wanted)
