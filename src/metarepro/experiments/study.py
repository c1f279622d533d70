"""What every experiment is planned from."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from metarepro.config.loading import changed
from metarepro.config.names import Names
from metarepro.config.schema import Config
from metarepro.experiments.datasets import Data
from metarepro.store.identity import DataFile, identify
from metarepro.store.index import Store
from metarepro.upgrading.format_1 import migrate
from metarepro.upgrading.spared import carry_over


class Study:
    """One that `varies` another shares what that has read from disk."""

    def __init__(self, config: Config, has_gpu: Callable[[], bool] = bool, varies: "Study | None" = None) -> None:
        self.config, self.names, self.has_gpu = config, Names(config), has_gpu
        # After the names, since old runs of a plugin can be recognised only once its file is known.
        sparing = partial(carry_over, datasets=config.datasets.values())
        self.store: Store = varies.store if varies else Store(migrate, sparing)
        self.identify: Callable[[Path, bool], DataFile] = varies.identify if varies else cache(identify)
        known = [*self.names.classification, *self.names.regression]
        self.data = {name: Data(name, config, self.names, self.identify) for name in known}
        # Without a list of its own, each paper takes every data set of its kind that the config defines.
        self.tasml_datasets, self.lava_datasets, self.image_datasets = (
            [name for name in config.datasets if name in kind] if listed is None else listed
            for listed, kind in [
                (config.tasml.datasets, self.names.classification),
                (config.lava.datasets, self.names.regression),
                (config.lava_images.datasets, self.names.images),
            ]
        )

    def changed(self, changes: Mapping[str, Any]) -> "Study":
        """`changes` are under dotted keys, such as `tasml.top_m`."""
        return Study(changed(self.config, changes), self.has_gpu, self)
