"""Reading a pickle that may hold NumPy arrays and plain containers, and nothing that runs."""

import pickle
import re
import zipfile
from typing import IO, Any

import numpy as np

from metarepro.errors import InputError


class PlainType:
    """Stands in for a pickled dtype. A real one takes flags from the file, and could be made to read pointers."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biufSUO]\d+", code):
            raise pickle.UnpicklingError(f"it holds an array of type {code!r}")
        self.dtype = np.dtype("O" if code.startswith("O") else code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class PlainArray(np.ndarray):
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        version, shape, kind, is_fortran, content = state
        if kind.dtype.hasobject and len(content) != np.prod(shape):
            raise pickle.UnpicklingError("an array's length does not match its shape")
        super().__setstate__((version, shape, kind.dtype, is_fortran, content))


def as_bytes(content: str | bytes, *_: object) -> bytes:
    return content.encode("latin1") if isinstance(content, str) else content


def from_buffer(content: bytes, kind: PlainType, shape: tuple[int, ...], order: Any = "C") -> np.ndarray:
    return np.frombuffer(as_bytes(content), kind.dtype).reshape(shape, order=order)


ALLOWED = {
    ("numpy", "ndarray"): None,
    ("numpy", "dtype"): PlainType,
    ("numpy.core.multiarray", "_reconstruct"): lambda *_: PlainArray(0),
    ("numpy.core.multiarray", "scalar"): lambda kind, content: from_buffer(content, kind, ()).item(),
    ("numpy.core.numeric", "_frombuffer"): from_buffer,
    ("_codecs", "encode"): as_bytes,
}


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        key = (module.replace("numpy._core", "numpy.core"), name)
        if key not in ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which was not run")
        return ALLOWED[key]


def read_pickle(file: IO[bytes], name: object) -> Any:
    try:
        return PlainUnpickler(file, encoding="latin1").load()
    except (
        pickle.UnpicklingError,
        EOFError,
        ValueError,
        TypeError,
        AttributeError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"{name} is not a whole pickle of arrays and plain containers: {error}.") from None
