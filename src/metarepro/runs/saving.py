"""The settings of the rule `save_models`."""

from dataclasses import dataclass
from pathlib import Path

from metarepro.runs.data import Prepare
from metarepro.runs.features import DownloadBackbone
from metarepro.runs.lava import Candidate
from metarepro.runs.tasml import Choose, Objective
from metarepro.store.runs import Piece, Run, unkeyed, words


@dataclass(frozen=True)
class FineTuning:
    objective: Objective
    bank: int
    signature: str


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """A classifier has the stores of its `images`, its `features`, or both."""

    candidate: Candidate
    images: Prepare | None = None
    features: Run | None = None
    downloaded: DownloadBackbone | None = None
    tuning: FineTuning | None = None


@dataclass(frozen=True)
class Tuned:
    """Whichever of the `options` the `choice` names, on this many validation `targets`."""

    choice: Choose
    options: list[Predictor]
    targets: int


class SaveModel(Run):
    """Its output is a file under the config's name, not a folder of the store."""

    stage, module = "save_models", "metarepro.saved.export"

    labels: dict[str, str | int]
    predictors: list[Predictor | Tuned]
    validation_tasks: int
    path: Path = unkeyed(None)

    def __post_init__(self) -> None:
        self.pieces.append(Piece(self.path.stem, self.covers, self.covers))

    @property
    def record_path(self) -> Path:
        return self.path.parent.parent / ".manifests" / "models" / f"{self.path.stem}.json"

    def label(self) -> list[str]:
        return words(self.dataset, self.method, f"{self.labels['shots']}shot")

    def seconds(self, gpu: bool) -> float:
        return 0.5

    def memory_mb(self) -> int:
        return 3000
