"""What every experiment is planned from."""

from metarepro.component import Component
from metarepro.config.names import Names
from metarepro.config.schema import Config
from metarepro.experiments.datasets import Data

SQUARED_ERROR = Component("metarepro.models.losses", "SquaredError")


class Study:
    def __init__(self, config: Config, paper: Config) -> None:
        self.config, self.paper, self.names = config, paper, Names(config)
        self.on_device = {"device": config.device}
        self.data = {
            name: Data(name, config, self.names) for name in [*self.names.classification, *self.names.regression]
        }
        # Without a list of its own, each paper takes every data set of its kind that the config defines.
        self.tasml_datasets, self.lava_datasets = (
            [name for name in config.datasets if name in kind] if listed is None else listed
            for listed, kind in [
                (config.tasml.datasets, self.names.classification),
                (config.lava.datasets, self.names.regression),
            ]
        )
