"""What the names in a config refer to: learners and data sets, built in or from plugins."""

from collections.abc import Collection, Iterable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from metarepro.component import Component
from metarepro.config.catalogue import BUILT_IN
from metarepro.config.fields import Count, NonNegative, Options, Positive
from metarepro.config.schema import Config
from metarepro.errors import InputError, suggestion
from metarepro.plugins import registered
from metarepro.registry import FAMILIES, LEARNERS, TaskFamily

OPTION_TYPES: dict[str, Any] = {
    **dict.fromkeys(["inner_steps", "particles", "samples", "width"], Count),
    **dict.fromkeys(["inner_rate", "damping", "penalty"], Positive),
    **dict.fromkeys(["kl_weight", "log_det_weight", "gamma", "beta"], NonNegative),
}


def require(key: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name not in known:
            raise InputError(f"{key}: '{name}' is not available here. {suggestion(name, known)}")


class Names:
    def __init__(self, config: Config) -> None:
        self.learners, self.families = dict(LEARNERS), dict(FAMILIES)
        for path in config.plugins:
            learners, families = registered(path, "register_learner"), registered(path, "register_family")
            if not learners and not families:
                raise InputError(f"plugins: {path} has no class with @register_learner or @register_family.")
            for name in learners.keys() & self.learners | families.keys() & {*self.families, *BUILT_IN}:
                raise InputError(f"plugins: {path} registers '{name}', which is taken. Choose another name.")
            self.learners |= learners
            for name, family in families.items():
                if "context" not in family.options:
                    raise InputError(f"plugins: register_family('{name}') in {path} needs a `context` size.")
                self.families[name] = TaskFamily(family, family.options.pop("context"))
        kinds: dict[str, str] = {name: entry.kind for name, entry in BUILT_IN.items()}
        kinds |= dict.fromkeys(self.families, "regression")
        kinds |= {name: entry.kind for name, entry in config.datasets.items() if entry.kind}
        self.regression = [name for name, kind in kinds.items() if kind in ("regression", "table")]
        self.classification = [name for name in kinds if name not in self.regression]
        self.images = [name for name, kind in kinds.items() if kind == "images"]
        self.check_datasets(config)
        self.lava_learners = self.configured("lava.options", config.lava.options)
        self.tasml_learners = self.configured("tasml.options", config.tasml.options)
        self.image_learners = self.configured("lava_images.options", config.lava_images.options)

    def check_datasets(self, config: Config) -> None:
        for name, entry in config.datasets.items():
            given = entry.model_dump(exclude_defaults=True)
            if entry.kind:
                if problem := entry.problem():
                    raise InputError(f"datasets.{name}: {problem}")
            elif name not in BUILT_IN or not BUILT_IN[name].downloads:
                choices = [known for known, built_in in BUILT_IN.items() if built_in.downloads]
                raise InputError(
                    f"datasets.{name}: your own data needs `kind: images`, `kind: embeddings` or `kind: table`. "
                    f"If it is a built-in download: {suggestion(name, choices)}"
                )
            elif list(given) not in ([], ["path"], ["url"]):
                raise InputError(f"datasets.{name}: a built-in data set takes a `path` or a `url`, and no more.")
        for key, section in config:
            known = self.regression if key.startswith("lava") else self.classification
            if key == "tasml_learners":
                known = self.classification + self.regression
            elif key == "lava_images":
                known = self.images
            require(f"{key}.datasets", getattr(section, "datasets", None), known)
            if key.startswith("lava"):
                require(f"{key}.methods", getattr(section, "methods", None), self.learners)
            for field in ("learners", "regression_learners"):
                require(f"{key}.{field}", getattr(section, field, None), self.learners)
        require("lava.step_factors", config.lava.step_factors, [*self.regression, *BUILT_IN, *FAMILIES])
        require("lava_images.method_steps", config.lava_images.method_steps, self.learners)
        require("tasml.step_limits", config.tasml.step_limits, self.classification)

    def configured(self, key: str, changes: Options) -> dict[str, Component]:
        require(key, changes, self.learners)
        learners = dict(self.learners)
        for name, options in changes.items():
            defaults = learners[name].options
            require(f"{key}.{name}", options, [option for option in defaults if option != "part"])
            for option, value in options.items():
                built_in_type = OPTION_TYPES.get(option) if name in LEARNERS else None
                try:
                    checked = TypeAdapter(built_in_type or type(defaults[option])).validate_python(value)
                except ValidationError as error:
                    problem = error.errors()[0]["msg"]
                    raise InputError(f"{key}.{name}.{option}: {problem}, but is {value!r}.") from None
                learners[name] = learners[name].with_options(**{option: checked})
        return learners
