"""A reference to a class or function and its options, which can be named without importing it."""

import re
from dataclasses import dataclass, field, replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

PLUGIN = "plugin:"


def stable_name(module: str, factory: str) -> str:
    """`GradientSteps` is `gradient_steps`, wherever its file is."""
    if not module.startswith("metarepro."):
        return f"{PLUGIN}{module}.{factory}"
    return re.sub(r"(?<!^)(?=[A-Z])", "_", factory).lower()


@dataclass(frozen=True)
class Component:
    """Keys and model files know it by `name`. Give one to keep it the same when the factory is renamed."""

    module: str
    factory: str
    options: dict[str, Any] = field(default_factory=dict)
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or stable_name(self.module, self.factory))

    def with_options(self, **options: Any) -> "Component":
        return replace(self, options=self.options | options)

    def load(self) -> Any:
        return getattr(import_module(self.module), self.factory)

    def build(self, *arguments: Any, **more: Any) -> Any:
        """Runs and data files among the options arrive as their paths."""
        return self.load()(*arguments, **{key: as_path(value) for key, value in (self.options | more).items()})


def as_path(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(as_path, value))
    return Path(value) if isinstance(value, PathLike) else value
