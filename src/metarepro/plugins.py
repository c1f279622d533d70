"""Learners, networks and task families in a user's own file.

The workflow finds them by reading the file, not by running it, so planning never imports torch.
"""

import ast
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.store.code import add_plugin_folder, closure, source_file

Class = TypeVar("Class")


def register_learner(name: str, **options: Any) -> Callable[[Class], Class]:
    """Marks a Learner as the method `name`. It is built with `options`, which must be literals."""
    return lambda learner: learner


def register_network(name: str, **options: Any) -> Callable[[Class], Class]:
    """Marks a function or class as the network `name`. It takes `inputs, outputs, **options` to a module."""
    return lambda network: network


def register_family(name: str, *, context: int, **options: Any) -> Callable[[Class], Class]:
    """Marks a Family as the data set `name`, to be learned with a context of this size."""
    return lambda family: family


def parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except (OSError, SyntaxError) as error:
        raise InputError(f"plugins: cannot read {path}: {error}") from None


def part_attribute(module: str, name: str) -> ast.Assign | ast.AnnAssign | None:
    """The statement that sets `part` in a plugin's class, or in a base class of the user's own."""
    files = [source_file(used) for used in closure(module) if not used.startswith("metarepro.")]
    classes = [node for file in filter(None, files) for node in parsed(file).body if isinstance(node, ast.ClassDef)]
    waiting = [name]
    while waiting:
        wanted = waiting.pop(0)
        for node in [node for node in classes if node.name == wanted][:1]:
            classes.remove(node)
            for line in node.body:
                if isinstance(line, ast.Assign | ast.AnnAssign) and re.match(r"part\b[^=]* = ", ast.unparse(line)):
                    return line
            waiting[:0] = [ast.unparse(base).split(".")[-1] for base in node.bases]
    return None


def with_part(learner: Component, path: Path) -> Component:
    """The part decides the network and is planned without running the class, so its attribute becomes an option."""
    if "part" in learner.options or not (line := part_attribute(learner.module, learner.factory)):
        return learner
    if not isinstance(line.value, ast.Constant):
        raise InputError(f'{path}: the `part` of {learner.factory} must be written out, as in part = "head".')
    return learner.with_options(part=line.value.value)


def registered(path: Path, decorator: str) -> dict[str, Component]:
    """The classes and functions in `path` that carry `decorator`, by their registered names."""
    tree = parsed(path)
    add_plugin_folder(path.resolve().parent)
    spec = find_spec(path.stem) if "." not in path.stem else None
    if not (spec and spec.origin and Path(spec.origin).resolve() == path.resolve()):
        raise InputError(f"plugins: Python cannot import {path} as '{path.stem}', or finds another module. Rename it.")
    found = {}
    for node in tree.body:
        for call in node.decorator_list if isinstance(node, ast.ClassDef | ast.FunctionDef) else []:
            if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == decorator:
                try:
                    (name,) = map(ast.literal_eval, call.args)
                    options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
                    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
                        raise ValueError(name)
                except (ValueError, TypeError):
                    raise InputError(
                        f"{path}, line {call.lineno}: {decorator} takes a name of letters, digits and "
                        "underscores, then literal keyword options."
                    ) from None
                found[name] = Component(path.stem, node.name, options)  # type: ignore[attr-defined]
    return found
