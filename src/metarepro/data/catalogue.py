"""The kinds of data and the built-in data sets, found by their files."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from metarepro.component import Component
from metarepro.data import builtin, kinds
from metarepro.data.definition import BuiltIn, Kind


def modules_in(package: ModuleType) -> dict[str, ModuleType]:
    return {name: import_module(f"{package.__name__}.{name}") for _, name, _ in iter_modules(package.__path__)}


def reader(module: ModuleType) -> Component:
    return Component(module.__name__, "prepare", name=module.__name__.rpartition(".")[2])


@cache
def own_kinds() -> dict[str, tuple[type[Kind], Component]]:
    return {name: (module.Entry, reader(module)) for name, module in modules_in(kinds).items()}


@cache
def built_in_sets() -> dict[str, tuple[BuiltIn, Component]]:
    modules = modules_in(builtin).values()
    return {name: (entry, reader(module)) for module in modules for name, entry in module.DATASETS.items()}
