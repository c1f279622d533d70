"""Convert LEO's pickled embeddings (Rusu et al. 2019) to a store."""

from pathlib import Path

import numpy as np

from metarepro.data.definition import BuiltIn, Published
from metarepro.data.readers.archives import Opener, list_files
from metarepro.data.readers.pickles import read_pickle
from metarepro.data.splits import disjoint
from metarepro.data.stores import labelled
from metarepro.errors import InputError

ARCHIVE = Published("https://storage.googleapis.com/leo-embeddings/embeddings.zip", None, "_embeddings.pkl")
DATASETS = {
    name: BuiltIn("embeddings", (ARCHIVE,), {"folder": folder}, memory_mb=6000)
    for name, folder in {
        "leo_mini": "miniImageNet/center",
        "leo_mini_multiview": "miniImageNet/multiview",
        "leo_tiered": "tieredImageNet/center",
    }.items()
}


def read_classes(name: str, opener: Opener) -> dict[str, np.ndarray]:
    """A key reads `<hash>-<class>-<file name>`."""
    with opener() as file:
        content = read_pickle(file, name)
    try:
        keys = [key.decode() if isinstance(key, bytes) else key for key in content["keys"]]
        classes, labels = np.unique([key.split("-")[1] for key in keys], return_inverse=True)
        x = np.asarray(content["embeddings"], np.float32)
        if x.ndim != 2 or len(x) != len(keys):
            raise ValueError(f"{len(keys)} keys for embeddings of shape {x.shape}")
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name} does not hold LEO's `embeddings` and `keys` ({error!r}).") from None
    return {str(label): labelled.unit_length(x[labels == index]) for index, label in enumerate(classes)}


def prepare(out: Path, *, sources: list[Path], folder: str) -> None:
    (source,) = sources
    files = list_files(source)
    parts = {}
    for split in labelled.SPLITS:
        wanted = f"{folder}/{split}_embeddings.pkl"
        # `path` may be the archive, or any folder down to the one that holds the three pickles.
        found = [name for name in files if (source.resolve() / name).match(wanted)]
        if len(found) != 1:
            raise InputError(f"{source} should hold one {wanted}, and holds {len(found)}.")
        parts[split] = read_classes(f"{found[0]} in {source}", files[found[0]])
    labelled.write(out, *disjoint(parts, source))
