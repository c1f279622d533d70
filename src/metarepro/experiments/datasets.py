"""The runs that turn a data set's name into images, embeddings, a table or a family of regression tasks."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from metarepro.component import Component
from metarepro.config.names import Names, require
from metarepro.config.schema import Config
from metarepro.data.catalogue import built_in_sets, own_kinds
from metarepro.data.definition import BuiltIn, Dataset, Kind, Needs
from metarepro.data.kinds.table import Entry as Table
from metarepro.data.readers.table_rows import Layout
from metarepro.data.stores.labelled import Ways
from metarepro.errors import InputError
from metarepro.experiments.task_counts import row_count, task_count
from metarepro.registry import TaskFamily, family
from metarepro.runs.data import CheckClasses, Download, Prepare, Simulate
from metarepro.runs.features import DownloadBackbone, HubFeatures, TrainBackbone
from metarepro.store.identity import DataFile, digest
from metarepro.store.pins import pinned_commit
from metarepro.store.runs import Run

# Users' images are stored at their typical size, up to what the backbone can use.
LARGEST_IMAGE = {"small": 64, "wrn_28_10": 84}
LARGEST_OWN_IMAGE, LARGEST_PRETRAINED_IMAGE = 84, 224
MEASURED_CONTEXT = 8
# One split tests a fifth of the tasks, and a fifth of this many rounds to 20.
TASKS_FOR_ONE_SPLIT = 98
DEFAULT_FOLDS = 5
# By a table's least number of rows. A small one is learned by heart within a few hundred steps.
STEP_FACTORS = {0: 1, 10_000: 4, 100_000: 8}
# As `train_on`, it leaves the one method that needs no training classes.
NOTHING = "nothing"
OTHER_DOMAIN = Component("metarepro.data.stores.other_domain", "prepare", name="other_domain")


def file_name(name: str) -> str:
    """A user's name as part of a path. The digest keeps apart names that lose the same characters."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    return name if plain == name else f"{plain}_{digest(name)[:6]}"


class Data:
    """One named data set: a user's `own`, a built-in one with a `definition`, or a generated family."""

    def __init__(self, name: str, config: Config, names: Names, identify: Callable[[Path, bool], DataFile]) -> None:
        self.name, self.config, self.names, self.identify = name, config, names, identify
        self.entry = config.datasets.get(name, Dataset())
        self.own = self.entry if isinstance(self.entry, Kind) else None
        self.table = self.entry if isinstance(self.entry, Table) else None
        # A user's own data set may borrow a built-in name.
        self.built_in = None if self.own else name
        self.definition: BuiltIn | None = built_in_sets().get(self.built_in or "", [None])[0]
        self.store = getattr(self.own or self.definition, "store", None)
        self.label = file_name(name)
        # Thousands of runs read them, and a key is computed once for each object.
        self.embeddings = cache(self.embedded)
        self.is_measured = self.store in ("table", "windows", "pool")
        self.trains = getattr(self.own, "train_on", None) != NOTHING or NOTHING in config.datasets
        # The data set whose classes train and validate.
        self.trained_on = self.other_domain(self.own) if self.own and self.own.train_on else self

    def other_domain(self, own: Kind) -> "Data":
        key = f"datasets.{self.name}.train_on"
        if self.name not in self.names.classification:
            raise InputError(f"{key}: only images and embeddings can be tested after training on another data set.")
        if own.split:
            raise InputError(f"{key}: remove `split`, since every class tests.")
        if not self.trains:
            return self
        if getattr(own, "image_size", None):
            raise InputError(f"{key}: remove `image_size`, since the images take that of {own.train_on}.")
        alike = [
            name
            for name in self.names.classification
            if (name in self.names.images) == (self.name in self.names.images)
            and not getattr(self.config.datasets.get(name), "train_on", None)
        ]
        if own.train_on in self.names.classification and own.train_on not in alike:
            raise InputError(f"{key}: '{own.train_on}' must hold {self.store} too, and have no `train_on` of its own.")
        require(key, [str(own.train_on)], [*alike, NOTHING])
        return Data(str(own.train_on), self.config, self.names, self.identify)

    def sources(self) -> list[Run | DataFile]:
        if self.entry.path:
            return [self.identify(self.entry.path, bool(self.own and self.own.path_may_be_pattern))]
        files, url = list(self.definition.downloads if self.definition else ()), self.entry.url
        if url and url.endswith("/") and not files[0].is_folder:
            files = [file._replace(url=url + file.url.rsplit("/")[-1], sha256=None) for file in files]
        elif url:
            files = [files[0]._replace(url=url, sha256=None)]
        return [Download(**file._asdict(), dataset=self.name) for file in files]

    def ways(self) -> Ways:
        """The classes that TASML's tasks need, in the splits that are used."""
        tasml, datasets = self.config.tasml, self.config.datasets
        needed = {"train": tasml.ways, "val": tasml.ways, "test": tasml.test_ways or tasml.ways}
        if not self.trains:
            return {"test": needed["test"]}
        is_trained_on = any(getattr(entry, "train_on", None) == self.name for entry in datasets.values())
        if is_trained_on and self.name not in (datasets if tasml.datasets is None else tasml.datasets):
            needed["test"] = 0
        return tasml.ways if set(needed.values()) == {tasml.ways} else needed

    @cached_property
    def needs(self) -> Needs:
        config, tasml = self.config, self.config.tasml
        shots = max(config.lava_tables.shots or config.section("lava_regression").shots or config.lava.shots)
        if self.name in (config.section("tasml_learners").datasets or []):
            shots = max(shots, *config.section("tasml_learners").regression_shots)
        is_pretrained = "/" in config.features.backbone or config.features.weights
        largest = LARGEST_IMAGE.get(
            config.features.backbone, LARGEST_PRETRAINED_IMAGE if is_pretrained else LARGEST_OWN_IMAGE
        )
        return Needs(self.name, self.ways(), max(tasml.shots) + tasml.queries, shots, largest)

    @cached_property
    def folds(self) -> int | None:
        """Of a table. None stands for one split."""
        table = self.table
        if not (table and table.path) or table.split or table.holds_out_time or table.folds == 1:
            return None
        if table.folds:
            return table.folds
        source, least_rows = self.identify(table.path, True), table.least_rows(self.needs) or 1
        tasks = task_count(source, Layout(**table.layout), least_rows, TASKS_FOR_ONE_SPLIT)
        return min(tasks, DEFAULT_FOLDS) if tasks and 1 < tasks < TASKS_FOR_ONE_SPLIT else None

    @cached_property
    def size_factor(self) -> int:
        """What `lava_tables.steps` is multiplied by."""
        assert self.table and self.table.path
        rows = row_count(self.identify(self.table.path, True), Layout(**self.table.layout), max(STEP_FACTORS)) or 0
        return max(factor for least, factor in STEP_FACTORS.items() if rows >= least)

    @cached_property
    def prepared(self) -> Prepare:
        settings: dict[str, Any] = {"sources": sources} if (sources := self.sources()) else {}
        if own := self.own:
            settings |= {"split": own.split, "split_seed": self.config.split_seed} | own.settings(self.needs)
            settings |= {key: self.identify(path, False) for key, path in settings.items() if isinstance(path, Path)}
            settings |= {"folds": self.folds} if self.table else {}
            side = settings.get("size") or self.needs.largest_image if self.store == "images" else 0
            reader = own_kinds()[own.kind][1].with_options(**settings)
            reader = reader.with_options(split_seed=None) if own.train_on else reader
            if self.trained_on is not self:
                return self.after_other_domain(own, reader)
            return Prepare(reader=reader, checks=own.checks(self.needs), dataset=self.label, memory=2000, side=side)
        definition, reader = built_in_sets()[self.name]
        settings |= {"split_seed": self.config.split_seed} if definition.is_split_at_random else {}
        reader = reader.with_options(**settings, **definition.settings)
        return Prepare(reader=reader, dataset=self.label, memory=definition.memory_mb, side=definition.side)

    def after_other_domain(self, own: Kind, reader: Component) -> Prepare:
        tasml, known = self.config.tasml, self.trained_on.prepared
        return Prepare(
            reader=OTHER_DOMAIN.with_options(reader=reader, train_on=known),
            checks=own.checks(self.needs._replace(ways={"test": tasml.test_ways or tasml.ways})),
            dataset=self.label,
            memory=max(2000, known.memory),
            side=known.side,
        )

    def checked_classes(self, ways: Ways, rows: int) -> CheckClasses:
        """To finish before anything trains on its images."""
        return CheckClasses(store=self.prepared, ways=ways, rows=rows, dataset=self.name, source=self.entry.path)

    @cached_property
    def hub_backbone(self) -> DownloadBackbone | None:
        features = self.config.features
        if self.store != "images" or "/" not in features.backbone:
            return None
        return DownloadBackbone(
            repository=features.backbone, commit=pinned_commit(features.backbone, features.revision)
        )

    def embedded(self, seed: int) -> Run:
        if self.store == "embeddings":
            return self.prepared
        features, checked = self.config.features, self.checked_classes(self.needs.ways, self.needs.rows)
        place: dict[str, Any] = {"dataset": self.label, "device": self.config.device, "after": (checked,)}
        if self.hub_backbone:
            size = getattr(self.trained_on.own, "image_size", None)
            return HubFeatures(images=self.prepared, backbone=self.hub_backbone, size=size, **place)
        place["network"] = self.names.networks.get(features.backbone)
        place["width"] = features.width if features.backbone == "small" else None
        if features.weights:
            untrained: dict[str, Any] = {"epochs": 0, "flip": False, "train_on_validation": False, "seed": 0}
            return TrainBackbone(
                images=self.prepared, weights=self.identify(features.weights, False), **untrained, **place
            )
        if not self.trains:
            raise InputError(f"datasets.{self.name}: `train_on: {NOTHING}` needs a pretrained `features.backbone`.")
        return TrainBackbone(
            images=self.prepared,
            epochs=features.epochs,
            flip=getattr(self.trained_on.own or self.trained_on.definition, "flip", False),
            train_on_validation=features.train_on_validation,
            seed=seed,
            **place,
        )

    def table_tasks(self, fold: int) -> Component:
        assert self.table
        of_new_tasks = "FirstRowsTasks" if self.table.is_ordered else "TableTasks"
        factory = "WindowTasks" if self.table.holds_out_time else of_new_tasks
        return Component("metarepro.data.tasks.table", factory, {"store": self.prepared, "fold": fold})

    @cached_property
    def family(self) -> TaskFamily:
        if self.store:
            return TaskFamily(family(self.store, self.store.title(), folder=self.prepared), MEASURED_CONTEXT)
        generated = self.names.families[self.name]
        if not generated.simulated:
            return generated
        pool = Simulate(family=generated.component, tasks=self.config.lava.pool_tasks, dataset=self.label)
        return TaskFamily(family("pool", "Pool", folder=pool), generated.context)

    @property
    def origin_notes(self) -> list[str | Run]:
        if self.trained_on is not self:
            where = f"Trained and tuned on {self.trained_on.name}, and tested on every class of {self.name}."
            return [where, self.prepared, *self.trained_on.origin_notes]
        if not self.trains:
            return ["Every class tests and none trains, so `raw` is the only method.", self.prepared]
        if self.own:
            return [self.prepared]
        return [self.definition.note] if self.definition and self.definition.note else []

    @cached_property
    def notes(self) -> list[str | Run]:
        """What a reader of a table must know about this data."""
        if self.table:
            folded = f"Under 20 tasks would test in one split, so `folds` is {self.folds}."
            return [*self.table.notes(), *([folded] if self.folds and not self.table.folds else []), self.prepared]
        if self.name in self.names.regression:
            scaled = self.is_measured or self.names.families[self.name].simulated
            units = ["Errors are in units of each output's variance on the training tasks."] if scaled else []
            return [*units, *self.origin_notes]
        notes: list[str | Run] = [*self.origin_notes]
        features = self.config.features
        if self.hub_backbone:
            notes.append(f"The backbone is {features.backbone}, which may have seen the test classes.")
        elif self.store == "images" and features.weights:
            notes.append(f"The backbone's weights are {features.weights.name}, which may have seen the test classes.")
        elif self.store == "images" and features.train_on_validation:
            notes.append("The backbone was trained on the validation classes too.")
        return notes
