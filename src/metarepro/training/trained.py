"""A finished meta-training run, opened for measuring."""

from pathlib import Path

from metarepro.data.regression import RegressionTasks
from metarepro.training.hardware import use_device
from metarepro.training.setup import Setup, assemble, load_params


class TrainedRegression:
    def __init__(self, setup: Setup, trained: Path, seeds: list[int]) -> None:
        self.device = use_device("cpu")
        self.setup = setup
        self.learner, source = assemble(setup, self.device)
        assert isinstance(source, RegressionTasks)
        self.source = source
        self.params = {seed: load_params(trained, seed, self.device) for seed in seeds}

    def source_with(self, **changes: int) -> RegressionTasks:
        """The same tasks, with other numbers of `shots` or `queries`."""
        source: RegressionTasks = self.setup["source"].build(device=self.device, precision=None, **changes)
        return source
