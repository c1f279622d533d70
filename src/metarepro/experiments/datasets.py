"""The runs that turn a data set's name into embeddings or into a family of regression tasks."""

import re
from functools import cached_property
from typing import Any

from metarepro.component import Component
from metarepro.config.catalogue import BUILT_IN, LEO_FOLDERS
from metarepro.config.dataset_entry import Dataset
from metarepro.config.names import Names
from metarepro.config.schema import Config
from metarepro.registry import TaskFamily, family
from metarepro.store.identity import DataFile, digest, identify
from metarepro.store.runs import Run

# Users' images are stored at their typical size, up to what the backbone can use.
LARGEST_IMAGE = {"small": 64, "wrn_28_10": 84}
LARGEST_HUB_IMAGE = 224
MEASURED_CONTEXT = 8
GLYPHS_NOTE = "Generated data: distorted letters and symbols."
WINDOWS_NOTE = (
    "Split in time. Each window's first rows are its support. Windows count once for each task or, "
    "with under 20 tasks, once for each twentieth of the test period."
)
LAYOUT_KEYS = {
    "task",
    "inputs",
    "outputs",
    "categorical",
    "order",
    "decimal",
    "date_format",
    "missing",
    "similar_names",
}


def file_name(name: str) -> str:
    """A user's name as part of a path. The digest keeps apart names that lose the same characters."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    return name if plain == name else f"{plain}_{digest(name)[:6]}"


class Data:
    """One named data set."""

    def __init__(self, name: str, config: Config, names: Names) -> None:
        self.name, self.config, self.names = name, config, names
        self.entry = config.datasets.get(name, Dataset())
        # A user's own data set may borrow a built-in name.
        self.built_in = None if self.entry.kind else name
        self.label = file_name(name)
        self.is_table = self.entry.kind == "table"
        self.is_measured = self.is_table or self.built_in in ("air_quality", "omnipush")

    @cached_property
    def sources(self) -> list[Run | DataFile]:
        if self.entry.path:
            return [identify(self.entry.path, may_be_pattern=self.is_table)]
        downloads, url = list(BUILT_IN[self.name].downloads), self.entry.url
        stage = "download_folder" if self.name == "omnipush" else "download"
        if url and stage == "download" and url.endswith("/"):
            downloads = [file._replace(url=url + file.url.rsplit("/")[-1], sha256=None) for file in downloads]
        elif url:
            downloads = [downloads[0]._replace(url=url, sha256=None)]
        return [Run(stage, file._asdict(), {"dataset": self.name}, product="data") for file in downloads]

    def prepared(self, stage: str, memory_mb: int = 1000, **settings: Any) -> Run:
        return Run(stage, {"sources": self.sources, **settings}, memory_mb=memory_mb)

    def own(self, stage: str, needs: dict[str, int], **settings: Any) -> Run:
        """Reading a user's files also checks them against `needs`, which decide nothing that is stored."""
        split = {
            "split": identify(self.entry.split) if self.entry.split else None,
            "split_seed": self.config.split_seed,
        }
        extras = needs and needs | {"dataset": self.name}
        return Run(stage, {"sources": self.sources, **split, **settings}, extras, memory_mb=2000)

    @cached_property
    def images(self) -> Run:
        seed = self.config.split_seed
        if self.built_in == "glyphs":
            return Run("glyphs", {"split_seed": seed})
        if self.built_in in ("cifar_fs", "mini_imagenet"):
            return self.prepared(self.built_in, memory_mb=4000)
        if self.built_in == "omniglot":
            return self.prepared("omniglot", split_seed=seed)
        largest = LARGEST_IMAGE.get(self.config.features.backbone, LARGEST_HUB_IMAGE)
        return self.own("images", {}, size=self.entry.image_size, largest_size=largest)

    def checked_classes(self, ways: int, rows: int) -> Run:
        """To finish before anything trains on `images`."""
        source = str(self.entry.path) if self.entry.path else None
        settings = {"store": self.images, "ways": ways, "rows": rows}
        return Run("check_classes", settings, {"dataset": self.name, "source": source})

    def embeddings(self, seed: int) -> Run:
        if self.built_in in LEO_FOLDERS:
            return self.prepared("leo", memory_mb=6000, folder=LEO_FOLDERS[self.name])
        features, tasml, extras = self.config.features, self.config.tasml, {"device": self.config.device}
        needs = {"ways": tasml.ways, "rows": max(tasml.shots) + tasml.queries}
        if self.entry.kind == "embeddings":
            return self.own("embeddings", needs, **self.entry.model_dump(include={"label", "inputs", "decimal"}))
        checked = (self.checked_classes(**needs),)
        if "/" in features.backbone:
            model = Run("download_model", {"name": features.backbone}, product="model")
            return Run("hub_features", {"images": self.images, "model": model}, extras, after=checked, memory_mb=4000)
        settings = {
            "images": self.images,
            "width": features.width if features.backbone == "small" else None,
            "epochs": features.epochs,
            "flip": self.entry.flip or self.built_in == "cifar_fs",
            "train_on_validation": features.train_on_validation,
            "seed": seed,
        }
        return Run("backbone", settings, extras, after=checked, memory_mb=3000)

    @cached_property
    def table(self) -> Run:
        config, entry = self.config, self.entry
        shots = max(config.lava_regression.shots or config.lava.shots)
        if self.name in (config.tasml_learners.datasets or []):
            shots = max(shots, *config.tasml_learners.regression_shots)
        least_rows = shots + 1 if entry.small_tasks == "drop" else None
        layout = entry.model_dump(include=LAYOUT_KEYS)
        return self.own("table", {"shots": shots}, layout=layout, folds=entry.folds, least_rows=least_rows)

    def table_tasks(self, fold: int) -> Component:
        factory = "WindowTasks" if self.entry.order else "TableTasks"
        return Component("metarepro.data.table_tasks", factory, {"store": self.table, "fold": fold})

    @cached_property
    def family(self) -> TaskFamily:
        if self.built_in == "air_quality":
            return TaskFamily(family("windows", "Windows", folder=self.prepared("air_quality")), MEASURED_CONTEXT)
        if self.built_in == "omnipush":
            objects = self.prepared("omnipush", split_seed=self.config.split_seed)
            return TaskFamily(pool(objects), MEASURED_CONTEXT)
        generated = self.names.families[self.name]
        if not generated.simulated:
            return generated
        settings = {"family": generated.component, "tasks": self.config.lava.pool_tasks}
        return TaskFamily(pool(Run("simulate", settings, label=self.name, memory_mb=3000)), generated.context)

    @cached_property
    def notes(self) -> list[str | Run]:
        """What a reader of a table must know about this data."""
        if self.is_table:
            outputs = self.entry.outputs or []
            units = f"the squared units of {', '.join(outputs)}" + (", averaged over these" if len(outputs) > 1 else "")
            return [f"Errors are in {units}.", *([WINDOWS_NOTE] if self.entry.order else []), self.table]
        if self.name in self.names.regression:
            scaled = self.is_measured or self.names.families[self.name].simulated
            return ["Errors are in units of each output's variance on the training tasks."] if scaled else []
        if self.built_in in LEO_FOLDERS or self.entry.kind == "embeddings":
            return []
        notes: list[str | Run] = [GLYPHS_NOTE] if self.built_in == "glyphs" else []
        features = self.config.features
        if "/" in features.backbone:
            notes.append(f"The backbone is {features.backbone}, which may have seen the test classes.")
        elif features.train_on_validation:
            notes.append("The backbone was trained on the validation classes too.")
        return notes


def pool(folder: Run) -> Component:
    return family("pool", "Pool", folder=folder)
