"""A user's embeddings: an npz or safetensors file of arrays, or a table with a row for each example."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from safetensors import SafetensorError, safe_open

from metarepro.data.readers.columns import Vocabulary
from metarepro.data.readers.sheets import Cells, ParquetSheet, Sheet, open_sheet
from metarepro.data.readers.spelling import Spelling, first, trimmed, without_empty_rows
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError, some
from metarepro.memory import memory_limit
from metarepro.progress import log

# TASML's network holds two square matrices of this side, and Adam two more of each.
WIDEST = 8192


class Embeddings(NamedTuple):
    """`labels` and `splits` are text. `rows` are the numbers by which the user knows the rows."""

    x: np.ndarray
    labels: pa.Array
    splits: pa.Array | None
    rows: np.ndarray
    columns: list[str] | None = None

    def classes(self, source: Path, similar_names: str | None) -> tuple[list[str], np.ndarray]:
        """Their names, and each row's place among them."""
        vocabulary = Vocabulary()
        codes = vocabulary.encode(self.labels)
        names, places = vocabulary.in_order(similar_names, str(source))
        return names, places.astype(np.int64)[codes]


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
        remedy = "Save labels as text, with y.astype(str)." if "allow_pickle" in str(error) else "Save it again."
        raise InputError(f"Cannot read {path} ({error}). {remedy}") from None
    if not {"x", "y"} <= arrays.keys():
        raise InputError(f"{path} holds {some(found)}. Name the embeddings x, and their labels y.")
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


def embedding_columns(sheet: Sheet, label: str) -> list[str]:
    """One column of lists, or one numbered series. Taking all columns would let an id or an index in."""
    series = defaultdict(list)
    for column in sheet.header.columns:
        if column != label and (match := re.fullmatch(r"(.*?)\d+", column)):
            series[match[1].casefold()].append(column)
    lists = [[name] for name in sheet.list_columns()] if isinstance(sheet, ParquetSheet) else []
    found = lists or [columns for columns in series.values() if len(columns) > 1]
    if len(found) != 1:
        raise InputError(
            f"{sheet.path} should hold the embedding in one series of numbered columns (e0, e1, ...) or one column of "
            f"lists, and has {len(found)}. List the embedding's columns under `inputs`."
        )
    log.info("the embedding is in %s", some(found[0]))
    return sorted(found[0], key=lambda column: int(re.sub(r"\D", "", column) or 0))


def numbers_in(cells: Cells, spelling: Spelling) -> np.ndarray:
    """(rows, 1), or (rows, width) for a column of lists."""
    if not hasattr(cells.values.type, "value_field"):
        return spelling.numbers(cells, "Correct it, or remove the row.")[:, None]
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
    for batch in map(without_empty_rows, sheet.batches([*described, *inputs])):
        if len(batch[0].rows):
            part = np.hstack([numbers_in(cells, spelling) for cells in batch[len(described) :]], dtype=np.float32)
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
    return Embeddings(x, labels, splits[0] if splits else None, np.concatenate(rows), inputs)


def read_embeddings(path: Path, label: str, inputs: list[str] | None, decimal: str | None) -> Embeddings:
    size, memory = path.stat().st_size, memory_limit()
    if size > memory / 2:
        raise InputError(
            f"{path} is {size / 1e9:.1f} GB, and the limit is half of the {memory / 1e9:.1f} GB of memory at hand. "
            "Keep fewer examples of each class."
        )
    is_arrays = path.suffix.lower() in (".npz", ".safetensors")
    embeddings = read_arrays(path) if is_arrays else read_sheet(path, label, inputs, decimal)
    if (index := first(pc.equal(embeddings.labels, ""))) is not None:
        raise InputError(f"{path}, row {embeddings.rows[index]} has no label. Give it one, or remove the row.")
    return embeddings
