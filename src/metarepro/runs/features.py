"""The settings of the rules in `workflow/rules/features.smk`."""

from metarepro.component import Component
from metarepro.runs.data import Prepare
from metarepro.store.identity import DataFile
from metarepro.store.runs import Run, words

TYPICAL_IMAGES = 60_000


class TrainBackbone(Run):
    """A plugin's `network`, or else the small one of this `width`, or else WRN-28-10. `weights` freeze it."""

    stage, module = "train_backbone", "metarepro.stages.features.train_backbone"

    images: Prepare
    width: int | None
    epochs: int
    flip: bool
    train_on_validation: bool
    seed: int
    network: Component | None = None
    weights: DataFile | None = None

    def label(self) -> list[str]:
        name = self.network.factory if self.network else f"small{self.width}" if self.width else "wrn_28_10"
        return words(self.dataset, name, "frozen" if self.weights else f"seed{self.seed}")

    def seconds(self, gpu: bool) -> float:
        rate = (5e-8 if gpu else 7e-7) if self.width else (1e-7 if gpu else 1e-4)
        return max(self.epochs, 0.3) * TYPICAL_IMAGES * self.images.side**2 * rate

    def memory_mb(self) -> int:
        return 3000


class DownloadBackbone(Run):
    stage, module, product = "download_backbone", "metarepro.stages.features.download_backbone", "model"

    repository: str
    commit: str

    def label(self) -> list[str]:
        return words(self.repository)


class HubFeatures(Run):
    """With a `size`, the model sees images of that side, and not of its own."""

    stage, module = "hub_features", "metarepro.stages.features.hub_features"

    images: Prepare
    backbone: DownloadBackbone
    size: int | None = None

    def label(self) -> list[str]:
        return words(self.dataset, self.backbone.repository)

    def seconds(self, gpu: bool) -> float:
        return TYPICAL_IMAGES * (0.005 if gpu else 0.1)

    def memory_mb(self) -> int:
        return 4000


class Centre(Run):
    stage, module = "centre", "metarepro.stages.features.centre"

    store: Run
