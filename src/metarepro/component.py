"""A reference to a class or function and its options, which can be named without importing it."""

from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Component:
    module: str
    factory: str
    options: dict[str, Any] = field(default_factory=dict)

    def with_options(self, **options: Any) -> "Component":
        return replace(self, options=self.options | options)

    def load(self) -> Any:
        return getattr(import_module(self.module), self.factory)

    def build(self, *arguments: Any, **more: Any) -> Any:
        return self.load()(*arguments, **(self.options | more))
