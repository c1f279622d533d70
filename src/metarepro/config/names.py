"""What the names in a config refer to: learners, networks and data sets, built in or from plugins."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from metarepro.component import Component
from metarepro.config.schema import Config
from metarepro.data.catalogue import built_in_sets
from metarepro.data.definition import Kind
from metarepro.errors import InputError, suggestion
from metarepro.fields import LIMIT_OF, Count, NonNegative, Options, Positive
from metarepro.plugins import registered, with_part
from metarepro.registry import FAMILIES, GP, LEARNERS, LOSSES, OWN_MODEL, PROTONET, WITH_METRIC, TaskFamily

OPTION_TYPES: dict[str, Any] = {
    **{
        key: Annotated[Count, Field(le=LIMIT_OF[key])]
        for key in ["inner_steps", "particles", "samples", "width", "features"]
    },
    **dict.fromkeys(["inner_rate", "damping", "penalty"], Positive),
    **dict.fromkeys(["kl_weight", "log_det_weight", "gamma", "beta"], NonNegative),
    "loss": Literal["squared_error", "cross_entropy"],
}
# Besides any learner, alone or as tasml_<learner>.
TASML_METHODS = [
    *("raw", "centroid", "logistic", "ls", "ls_tuned"),
    *("tasml", "tasml_tuned", "tasml_random", "tasml_nearest", "tasml_released"),
]

BACKBONES = ["small", "wrn_28_10"]
# Model files are named like <network>_<learner>, and like tasml_<learner>.
TAKEN_BY_NETWORKS = {"mlp", "conv4", "tasml", *BACKBONES}


def require(key: str, names: Iterable[str] | None, known: Collection[str]) -> None:
    for name in names or ():
        if name not in known:
            raise InputError(f"{key}: '{name}' is not available here. {suggestion(name, known)}")


def checked_option(key: str, kind: Any, value: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{key}: {error.errors()[0]['msg']}, but is {value!r}.") from None


class Names:
    def __init__(self, config: Config) -> None:
        self.learners, self.families = LEARNERS | {"protonet": PROTONET, "gp": GP}, dict(FAMILIES)
        self.networks: dict[str, Component] = {}
        for path in config.plugins:
            learners, families = registered(path, "register_learner"), registered(path, "register_family")
            networks = registered(path, "register_network")
            if not (learners or families or networks):
                raise InputError(f"plugins: {path} has no @register_learner, @register_network or @register_family.")
            # A plugin may take the name of one of these, and then stands in its place.
            taken = {name for name, learner in self.learners.items() if learner not in (PROTONET, GP)}
            for name, learner in learners.items():
                require(f"plugins: the `loss` of '{name}'", [learner.options.get("loss", "squared_error")], LOSSES)
            clashes = learners.keys() & taken | families.keys() & {*self.families, *built_in_sets()}
            for name in clashes | networks.keys() & {*self.networks, *TAKEN_BY_NETWORKS}:
                raise InputError(f"plugins: {path} registers '{name}', which is taken. Choose another name.")
            self.learners |= {name: with_part(learner, path) for name, learner in learners.items()}
            self.networks |= networks
            for name, family in families.items():
                if "context" not in family.options:
                    raise InputError(f"plugins: register_family('{name}') in {path} needs a `context` size.")
                self.families[name] = TaskFamily(family, family.options.pop("context"))
        stores: dict[str, str] = {name: entry.store for name, (entry, _) in built_in_sets().items()}
        stores |= dict.fromkeys(self.families, "generated")
        stores |= {name: entry.store for name, entry in config.datasets.items() if isinstance(entry, Kind)}
        self.classification = [name for name, store in stores.items() if store in ("images", "embeddings")]
        self.regression = [name for name in stores if name not in self.classification]
        self.images = [name for name, store in stores.items() if store == "images"]
        self.check_datasets(config)
        self.check_networks(config)
        require("lava.options", config.lava.options, self.learners)
        options = {name: dict(own) for name, own in config.lava.options.items()}
        # The outer rate, unless a plugin has an option of that name.
        self.lava_rates: dict[str, float] = {
            name: checked_option(f"lava.options.{name}.rate", Positive, own.pop("rate"))
            for name, own in options.items()
            if "rate" in own and "rate" not in self.learners[name].options
        }
        self.lava_learners = self.configured("lava.options", options)
        self.tasml_learners = WITH_METRIC | self.configured("tasml.options", config.tasml.options)
        self.image_learners = self.configured("lava_images.options", config.lava_images.options)

    def check_datasets(self, config: Config) -> None:
        for_classes = [name for name, learner in self.learners.items() if learner != GP]
        for key, section in config:
            known = self.regression if key.startswith("lava") else self.classification
            if key == "tasml_learners":
                known = self.classification + self.regression
            elif key == "lava_images":
                known = self.images
            require(f"{key}.datasets", getattr(section, "datasets", None), known)
            if key.startswith("lava"):
                require(f"{key}.methods", getattr(section, "methods", None), self.learners)
            require(f"{key}.learners", getattr(section, "learners", None), for_classes)
            require(f"{key}.regression_learners", getattr(section, "regression_learners", None), self.learners)
        on_embeddings = [*for_classes, *WITH_METRIC]
        around = [f"tasml_{name}" for name in on_embeddings]
        require("tasml.methods", config.tasml.methods, [*TASML_METHODS, *on_embeddings, *around])
        require("tasml.candidates", filter(None, (one.learner for one in config.tasml.candidates)), on_embeddings)
        require("lava_images.methods", config.lava_images.methods, for_classes)
        require("lava.step_factors", config.lava.step_factors, [*self.regression, *built_in_sets(), *FAMILIES])
        require("lava_images.method_steps", config.lava_images.method_steps, self.learners)
        require("tasml.step_limits", config.tasml.step_limits, self.classification)

    def check_networks(self, config: Config) -> None:
        require("lava.network", [config.lava.network], ["mlp", *self.networks])
        require("lava_images.network", [config.lava_images.network], ["conv4", *self.networks])
        if "/" not in config.features.backbone:
            require("features.backbone", [config.features.backbone], [*BACKBONES, *self.networks])
        elif config.features.weights:
            raise InputError(f"features.weights: the Hugging Face model {config.features.backbone} has its own.")

    def regression_model(self, network: str, mlp: Component) -> Component:
        """The `mlp`, or a plugin's network with the same context."""
        own = self.networks.get(network)
        return OWN_MODEL.with_options(network=own, context=mlp.options["context"]) if own else mlp

    def configured(self, key: str, changes: Options) -> dict[str, Component]:
        require(key, changes, self.learners)
        learners = dict(self.learners)
        for name, options in changes.items():
            defaults = learners[name].options
            require(f"{key}.{name}", options, [*(option for option in defaults if option != "part"), "loss"])
            for option, value in options.items():
                is_built_in = name in LEARNERS or self.learners[name] == GP
                built_in_type = OPTION_TYPES.get(option) if is_built_in or option == "loss" else None
                checked = checked_option(f"{key}.{name}.{option}", built_in_type or type(defaults[option]), value)
                learners[name] = learners[name].with_options(**{option: checked})
        return learners
