"""The settings of the rules in `workflow/rules/data.smk`."""

from pathlib import Path
from typing import Any

from metarepro.component import Component
from metarepro.store.runs import Run, unkeyed, words


class Download(Run):
    """A `url` that is not an archive or a pickle is an FTP folder of files whose names end in `holds`."""

    stage, module, product = "download", "metarepro.stages.data.download", "data"

    url: str
    sha256: str | None
    holds: str
    is_folder: bool = False
    # The only one that the reader uses, so it decides no number.
    subfolder: str = unkeyed("")

    def seconds(self, gpu: bool) -> float:
        return 60


class Prepare(Run):
    """`reader` writes a store. It also gets `checks`, which can stop it but decide nothing that it stores."""

    stage, module = "prepare", "metarepro.stages.data.prepare"

    reader: Component
    checks: dict[str, Any] | None = unkeyed(None)
    memory: int = unkeyed(1000)
    # At most, if it holds images.
    side: int = unkeyed(0)

    def seconds(self, gpu: bool) -> float:
        return 30

    def memory_mb(self) -> int:
        return self.memory


class CheckClasses(Run):
    stage, module = "check_classes", "metarepro.stages.data.check_classes"

    store: Prepare
    ways: int | dict[str, int]
    rows: int
    source: Path | None = unkeyed(None)

    def label(self) -> list[str]:
        ways = self.ways if isinstance(self.ways, int) else self.ways["test"]
        return words(self.dataset, f"{ways}way", f"{self.rows}rows")


class Simulate(Run):
    stage, module = "simulate", "metarepro.stages.data.simulate"

    family: Component
    tasks: int

    def seconds(self, gpu: bool) -> float:
        return self.tasks * 0.005

    def memory_mb(self) -> int:
        return 3000
