"""A finished meta-training run, opened for measuring."""

from metarepro.data.tasks.regression import RegressionTasks
from metarepro.runs.lava import Measurement
from metarepro.training.hardware import use_device
from metarepro.training.setup import assemble, load_params


class TrainedRegression:
    def __init__(self, run: Measurement) -> None:
        self.device = use_device("cpu")
        self.setup = run.trained.setup
        self.learner, source = assemble(self.setup, self.device)
        assert isinstance(source, RegressionTasks)
        self.source = source
        self.params = {seed: load_params(run.trained.folder_of(seed), seed, self.device) for seed in run.covers}

    def source_with(self, **changes: int) -> RegressionTasks:
        """The same tasks, with other numbers of `shots` or `queries`."""
        source: RegressionTasks = self.setup["source"].build(device=self.device, precision=None, **changes)
        return source
