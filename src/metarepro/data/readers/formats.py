"""From a file's name and bytes to its text, or to advice on a format that is not read."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import chardet

from metarepro.data.readers.archives import list_files
from metarepro.errors import InputError, some

# What Excel and Windows write. Among all code pages, a few accents are too little to go by.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
BLOCK = 2**16

# Each format's name, and Python that loads a file of it. Loading pickles runs their code, so that is left to the user.
ARRAYS = {
    ".npy": ("a NumPy array", "data = np.load({})"),
    ".pt .pth .ckpt": ("a PyTorch file", "import torch; data = torch.load({}, map_location='cpu')"),
    ".h5 .hdf5 .hdf": ("an HDF5 file", "import h5py; data = h5py.File({})"),
    ".mat": ("a MATLAB file", "import scipy.io; data = scipy.io.loadmat({})"),
    ".pkl .pickle .p": ("a pickle", "import pandas as pd; data = pd.read_pickle({})"),
    ".joblib": ("a joblib file", "import joblib; data = joblib.load({})"),
}
FRAMES = {
    ".npy": ("a NumPy array", "import numpy as np; data = np.load({})"),
    ".npz": ("a NumPy archive", "import numpy as np; data = dict(np.load({}))"),
    ".safetensors": ("a safetensors file", "from safetensors.numpy import load_file; data = load_file({})"),
    ".h5 .hdf5 .hdf": ("an HDF5 file", "data = pd.read_hdf({})"),
    ".pkl .pickle .p": ("a pickle", "data = pd.read_pickle({})"),
    ".feather .ftr .arrow .ipc": ("a Feather file", "data = pd.read_feather({})"),
    ".json": ("a JSON file", "data = pd.read_json({}, dtype=False)"),
    ".jsonl .ndjson": ("a JSON Lines file", "data = pd.read_json({}, dtype=False, lines=True)"),
    ".orc": ("an ORC file", "data = pd.read_orc({})"),
    ".dta": ("a Stata file", "data = pd.read_stata({})"),
    ".sav": ("an SPSS file", "data = pd.read_spss({})"),
    ".sas7bdat .xpt": ("a SAS file", "data = pd.read_sas({}, encoding='latin1')"),
    ".rds .rdata .rda": ("an R file", "import pyreadr; data = pyreadr.read_r({}).popitem()[1]"),
}


def only_member(path: Path) -> IO[bytes]:
    files = list_files(path)
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} files: {some(files)}. Unpack it, and name those that you want.")
    name, opener = files.popitem()
    if name.suffix.lower() not in (".csv", ".tsv", ".txt", path.with_suffix("").suffix.lower()):
        raise InputError(f"{path} holds {name}, and only text is read from a zip. Unpack it.")
    return opener()


def open_zstandard(path: Path) -> IO[bytes]:
    import pyarrow  # The command reads configs through this file, and need not wait for Arrow.

    return io.BufferedReader(pyarrow.input_stream(path, compression="zstd"))


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": open_zstandard,
    ".zip": only_member,
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in DECOMPRESSORS


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if is_compressed(path) else path


def ending(path: Path) -> str:
    """.csv for rows.CSV.gz."""
    return uncompressed_name(path).suffix.lower()


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), partial(open, mode="rb"))(path) as file:
            yield file
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        remedy = " Unpack it, or compress it again." if is_compressed(path) else ""
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.{remedy}") from None


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not text in UTF-8, UTF-16 or Windows-1252 throughout. If it is text, save it as UTF-8. "
        "If it is not, give it the ending of its format, such as .xlsx, .parquet or .csv.gz."
    )


def encoding_of(file: IO[bytes], path: Path) -> str:
    """Judged by the first block that is more than plain ASCII, which may come late in a sorted table."""
    telling = (block for block in iter(partial(file.read, BLOCK), b"") if not block.isascii() or b"\0" in block)
    if not (encoding := chardet.detect(next(telling, b"") + file.read(BLOCK), include_encodings=ENCODINGS)["encoding"]):
        raise not_text(path)
    return encoding.lower()


def read_text(path: Path) -> str:
    with opened(path) as file:
        content = file.read()
    try:
        return content.decode(encoding_of(io.BytesIO(content), path))
    except UnicodeError:
        raise not_text(path) from None


def format_among(formats: dict[str, tuple[str, str]], path: Path) -> tuple[str, str] | None:
    """Its name, and the Python that loads it as `data`."""
    for endings, (name, load) in formats.items():
        if ending(path) in endings.split():
            return name, load.format(repr(str(path)))
    return None


def converting_to_table(path: Path) -> str:
    """Python that saves the data frame in a file as Parquet, or nothing if it is in no foreign format."""
    if not (found := format_among(FRAMES, path) or format_among(ARRAYS, path)):
        return ""
    saved = str(uncompressed_name(path).with_suffix(".parquet"))
    return f"import pandas as pd; {found[1]}; pd.DataFrame(data).rename(columns=str).to_parquet({saved!r})"


def refuse_foreign_table(path: Path) -> None:
    if found := format_among(FRAMES, path) or format_among(ARRAYS, path):
        raise InputError(
            f"{path} is {found[0]}, and tables are read from CSV, TSV, xlsx and Parquet. Convert it in Python, and "
            f"name the new file instead:\n  {converting_to_table(path)}"
        )


def refuse_foreign_arrays(path: Path) -> None:
    if not (found := format_among(ARRAYS, path)):
        return
    name, load = found
    x, y = ("data", "labels") if ending(path) == ".npy" else ("data['x']", "data['y']")
    # HDF5 gives text as bytes.
    y = f"[one.decode() if isinstance(one, bytes) else one for one in {y}]" if "h5py" in load else y
    x += ".detach().float()" * ("torch" in load)
    saved = str(uncompressed_name(path).with_suffix(".npz"))
    parts = "the label of each row as `labels`" if y == "labels" else "its own names in place of 'x' and 'y'"
    as_frame = f"\nIf it holds a data frame:\n  {converting_to_table(path)}" * name.endswith(("pickle", "HDF5 file"))
    raise InputError(
        f"{path} is {name}, and embeddings are read from npz, safetensors and tables. Convert it in Python, with "
        f"{parts}, and name the new file instead:\n"
        f"  import numpy as np; {load}; np.savez({saved!r}, x=np.asarray({x}), y=np.ravel({y}).astype(str)){as_frame}"
    )
