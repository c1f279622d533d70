"""The paper's method against its released code's."""

from metarepro.config.schema import TasmlGrid
from metarepro.targets.sweeps import ablation
from metarepro.targets.tasml import accuracy

TARGET = ablation(
    name="tasml_signature",
    order=8,
    title="TASML as the paper describes it, and as its code does it",
    caption=(
        "Not in the paper. tasml_released follows the authors' code, which lets a task's query images into its "
        "signature and draws the kept tasks uniformly. It has seen test images, so its score is not a fair one."
    ),
    keys=TasmlGrid,
    of=accuracy.TARGET,
    methods=["ls", "tasml", "tasml_released"],
    paper=lambda study, cell: cell.paper,
)
