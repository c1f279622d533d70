"""Meta-learning with TASML and LAVA. Torch is imported only when a model is loaded or trained."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from metarepro.comparison import Comparison
    from metarepro.saved.model import SavedModel

__all__ = ["compare", "load", "train"]


def load(path: str | PathLike[str], plugins: Iterable[str | PathLike[str]] = ()) -> "SavedModel":
    """A model from `results/<name>/models/`. `plugins` are the files that register its learner or network, if yours."""
    from metarepro.saved.model import SavedModel

    files = [plugins] if isinstance(plugins, str | PathLike) else plugins
    return SavedModel(Path(path), [Path(file) for file in files])


def compare(
    frame: "pd.DataFrame",
    task: str,
    inputs: Sequence[str],
    outputs: Sequence[str],
    shots: int = 10,
    *,
    config: Mapping[str, Any] | None = None,
    cores: int | None = None,
    **keys: Any,
) -> "Comparison":
    """Every method and baseline on a table. `keys` are those of `kind: table`, and `config` has any others."""
    from metarepro import comparison

    return comparison.compare(
        frame, shots, config or {}, cores, keys | {"task": task, "inputs": inputs, "outputs": outputs}
    )


def train(config: Mapping[str, Any] | str | PathLike[str], dataset: str, method: str, shots: int) -> "SavedModel":
    """Trains, saves and loads one of a config's models, in this process. `config` is a mapping or a YAML file."""
    from metarepro.saved.training import train_model

    return train_model(config if isinstance(config, Mapping) else Path(config), dataset, method, shots)
