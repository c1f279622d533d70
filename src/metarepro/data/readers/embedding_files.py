"""A user's embeddings: an npz or safetensors file of arrays, or a table with a row for each example."""

import re
import zipfile
from collections import defaultdict
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from safetensors import SafetensorError, safe_open

from metarepro.data.readers.formats import ending, is_compressed, refuse_foreign_arrays
from metarepro.data.readers.sheets import Cells, ParquetSheet, Sheet, open_sheet
from metarepro.data.readers.spelling import NUMBER, Spelling, first, trimmed, without_empty_rows
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError, some
from metarepro.memory import memory_limit
from metarepro.progress import log

# TASML's network holds two square matrices of this side, and Adam two more of each.
WIDEST = 8192
# As Python, NumPy, PyTorch, JSON and Postgres print one.
LIST = r"(?s)^(?:array\(|tensor\()?[\[({]+\s*(?P<numbers>[^\])}]*?)[\s,]*[\])}]+(?:,[^\[]*\))?$"
# NumPy 2 prints the numbers in a list as np.float32(0.5).
TYPED_NUMBER = r"np\.\w+\(([^)]*)\)"


class Embeddings(NamedTuple):
    """`labels` and `splits` are text. `rows` are the numbers by which the user knows the rows."""

    x: np.ndarray
    labels: pa.Array
    splits: pa.Array | None
    rows: np.ndarray
    columns: list[str] | None = None
    notes: list[str] = []


def check_width(path: Path, width: int) -> None:
    if not 0 < width <= WIDEST:
        raise InputError(f"{path} has embeddings of {width:,} numbers. They can have 1 to {WIDEST:,}: reduce them.")


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    wanted = ["x", "y", "split"]
    try:
        if path.suffix.lower() == ".npz":
            with path.open("rb") as content, np.lib.npyio.NpzFile(content, allow_pickle=False) as archive:
                found, arrays = list(archive), {name: archive[name] for name in wanted if name in archive}
        else:
            with safe_open(path, "pt") as file:
                found = file.keys()
                tensors = {name: file.get_tensor(name) for name in wanted if name in found}
            # NumPy has no bfloat16.
            arrays = {name: (t.float() if "bfloat" in str(t.dtype) else t).numpy() for name, t in tensors.items()}
    except (ValueError, TypeError, EOFError, OSError, zipfile.BadZipFile, SafetensorError) as error:
        remedy = (
            "Save x as numbers, and y as text: x=np.stack(x), y=np.asarray(y, str)."
            if "allow_pickle" in str(error)
            else "Save it again."
        )
        raise InputError(f"Cannot read {path} ({error}). {remedy}") from None
    if not {"x", "y"} <= arrays.keys():
        raise InputError(f"{path} holds {some(found)}. Save it with the embeddings named x, and their labels y.")
    return arrays


def read_arrays(path: Path) -> Embeddings:
    arrays = load_arrays(path)
    x = arrays.pop("x")
    if x.ndim != 2 or x.dtype.kind not in "fiub":
        raise InputError(f"{path}: x should be numbers of shape (examples, width), and is {x.dtype} {x.shape}.")
    check_width(path, x.shape[1])
    rows, text = np.arange(len(x)), {}
    for name, values in arrays.items():
        if values.shape not in ((len(x),), (len(x), 1)):
            raise InputError(f"{path}: {name} has shape {values.shape}. Give one for each of the {len(x):,} rows of x.")
        values = values.ravel()
        if name == "split" and np.isin(values, range(len(SPLITS))).all():
            values = np.array(SPLITS)[values.astype(int)]
        text[name] = trimmed(Cells(path, name, rows, pa.array(values.tolist(), from_pandas=True)))
    return Embeddings(x, text["y"], text.get("split"), rows)


def unwrapped(cells: Cells) -> pa.Array:
    """What lies between the brackets of lists that are written as text. Null for other cells."""
    text = trimmed(cells)
    if pc.any(pc.match_substring(text, "np.")).as_py():
        text = pc.replace_substring_regex(text, TYPED_NUMBER, r"\1")
    return pc.struct_field(pc.extract_regex(text, LIST), "numbers")


def first_list(cells: Cells) -> list[str]:
    """The items of the first cell, if it is a list that is written as text."""
    is_text = pa.types.is_string(cells.values.type) or pa.types.is_large_string(cells.values.type)
    inside = unwrapped(cells._replace(values=cells.values[:1]))[0].as_py() if is_text else None
    return str(inside or "").replace(",", " ").split()


def is_listed(cells: Cells) -> bool:
    """One number in brackets is no list: accountants write negative ones so."""
    return hasattr(cells.values.type, "value_field") or len(first_list(cells)) > 1


def written_lists(sheet: Sheet, names: list[str]) -> dict[str, int]:
    """The width of those columns whose first cell is a list of numbers, written as text."""
    names = [name for name in names if name and names.count(name) == 1]
    batches = map(without_empty_rows, sheet.batches(names)) if names else []
    lists = {cells.column: first_list(cells) for cells in next((one for one in batches if len(one[0].rows)), [])}
    return {name: len(items) for name, items in lists.items() if len(items) > 1 and re.match(NUMBER, items[0])}


def embedding_columns(sheet: Sheet, label: str) -> list[str]:
    """One column of lists, or one numbered series. Taking all columns would let an id or an index in."""
    numbered, others = defaultdict(list), []
    for column in (column for column in sheet.header.columns if column != label):
        if match := re.fullmatch(r"(.*?)\d+", column):
            numbered[match[1].casefold()].append(column)
        else:
            others.append(column)
    found = [[name] for name in sheet.list_columns()] if isinstance(sheet, ParquetSheet) else []
    if not found:
        found = [columns for columns in numbered.values() if len(columns) > 1]
        others += [columns[0] for columns in numbered.values() if len(columns) == 1]
        # A short list beside a long series is something else, such as a bounding box.
        widest = max(map(len, found), default=0)
        found += [[name] for name, width in written_lists(sheet, others).items() if width > widest]
    if len(found) != 1:
        raise InputError(
            f"{sheet.path} should hold the embedding in one series of numbered columns (e0, e1, ...) or one column of "
            f"lists, and has {len(found)}. List the embedding's columns under `inputs`."
        )
    log.info("the embedding is in %s", some(found[0]))
    return sorted(found[0], key=lambda column: int(re.sub(r"\D", "", column) or 0))


def as_lists(cells: Cells) -> pa.Array:
    """Of a column whose lists are written as text."""
    inside = unwrapped(cells)
    if (index := first(pc.match_substring(inside, "...").fill_null(True))) is not None:
        raise InputError(
            f"{cells.path}, row {cells.rows[index]}: '{cells.column}' is not a whole list of numbers, such as "
            "[0.1, 0.2]. NumPy and PyTorch shorten long ones to '...': write each with .tolist()."
        )
    lists = pc.ascii_split_whitespace(pc.replace_substring(inside, ",", " "))
    try:
        return pc.cast(lists, pa.list_(pa.float64()))
    except pa.ArrowInvalid:
        index = first(pc.invert(pc.match_substring_regex(lists.flatten(), NUMBER))) or 0
        raise InputError(
            f"{cells.path}, row {cells.rows[lists.value_parent_indices()[index].as_py()]}: '{cells.column}' holds "
            f"'{lists.flatten()[index]}', which is not a number. Correct it, or remove the row."
        ) from None


def numbers_in(cells: Cells, spelling: Spelling, is_list: bool) -> np.ndarray:
    """(rows, 1), or (rows, width) for a column of lists."""
    if not is_list:
        return spelling.numbers(cells, "Correct it, or remove the row.")[:, None]
    if not hasattr(cells.values.type, "value_field"):
        cells = cells._replace(values=as_lists(cells))
    lengths = pc.list_value_length(cells.values).fill_null(0)
    if (index := first(pc.not_equal(lengths, lengths[0]))) is not None:
        raise InputError(
            f"{cells.path}, row {cells.rows[index]}: '{cells.column}' has {lengths[index]} numbers, and row "
            f"{cells.rows[0]} has {lengths[0]}. Give every embedding the same width."
        )
    return np.asarray(cells.values.flatten().to_numpy(zero_copy_only=False)).reshape(len(lengths), -1)


def read_sheet(path: Path, label: str, inputs: list[str] | None, decimal: str | None) -> Embeddings:
    sheet = open_sheet(path, [label, *(inputs or [])])
    sheet.position(label)
    inputs = inputs or embedding_columns(sheet, label)
    described = [label, "split"] if sheet.has("split") else [label]
    # A bytearray grows in place, where joining the batches at the end would hold every number twice.
    spelling, numbers, width, texts, rows = Spelling(sheet, decimal), bytearray(), 0, [], []
    are_lists: list[bool] = []
    for batch in map(without_empty_rows, sheet.batches([*described, *inputs])):
        if len(batch[0].rows):
            columns = batch[len(described) :]
            are_lists = are_lists or list(map(is_listed, columns))
            part = np.hstack(list(map(numbers_in, columns, repeat(spelling), are_lists)), dtype=np.float32)
            check_width(path, width := width or part.shape[1])
            if part.shape[1] != width:
                raise InputError(f"{path}, row {batch[0].rows[0]}: the width changes here. Give all rows the same.")
            numbers += part.tobytes()
            texts.append([trimmed(cells) for cells in batch[: len(described)]])
            rows.append(batch[0].rows)
    spelling.check_decimal_mark()
    if not rows:
        raise InputError(f"{path} has no rows under its header. Check `path`.")
    labels, *splits = map(pa.concat_arrays, zip(*texts, strict=True))
    x = np.frombuffer(numbers, np.float32).reshape(-1, width)
    return Embeddings(x, labels, splits[0] if splits else None, np.concatenate(rows), inputs, sheet.notes())


def require_memory_for(files: list[Path], source: Path) -> None:
    size, memory = sum(file.stat().st_size for file in files), memory_limit()
    if size > memory / 2:
        raise InputError(
            f"{source} is {size / 1e9:.1f} GB, and the limit is half of the {memory / 1e9:.1f} GB of "
            "memory at hand. Keep fewer examples of each class."
        )


def read_embeddings(path: Path, label: str, inputs: list[str] | None, decimal: str | None) -> Embeddings:
    refuse_foreign_arrays(path)
    is_arrays = ending(path) in (".npz", ".safetensors")
    if is_arrays and is_compressed(path):
        raise InputError(f"{path} is packed, and only one text file is read that way. Unpack it.")
    embeddings = read_arrays(path) if is_arrays else read_sheet(path, label, inputs, decimal)
    if (index := first(pc.equal(embeddings.labels, ""))) is not None:
        raise InputError(f"{path}, row {embeddings.rows[index]} has no label. Give it one, or remove the row.")
    return embeddings
