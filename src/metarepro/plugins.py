"""Learners and task families in a user's own file.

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
from metarepro.store.code import add_plugin_folder

Class = TypeVar("Class")


def register_learner(name: str, **options: Any) -> Callable[[Class], Class]:
    """Marks a Learner as the method `name`. It is built with `options`, which must be literals."""
    return lambda learner: learner


def register_family(name: str, *, context: int, **options: Any) -> Callable[[Class], Class]:
    """Marks a Family as the data set `name`, to be learned with a context of this size."""
    return lambda family: family


def registered(path: Path, decorator: str) -> dict[str, Component]:
    """The classes in `path` that carry `decorator`, by their registered names."""
    try:
        tree = ast.parse(path.read_bytes(), path)
    except (OSError, SyntaxError) as error:
        raise InputError(f"plugins: cannot read {path}: {error}") from None
    add_plugin_folder(path.resolve().parent)
    spec = find_spec(path.stem) if "." not in path.stem else None
    if not (spec and spec.origin and Path(spec.origin).resolve() == path.resolve()):
        raise InputError(f"plugins: Python cannot import {path} as '{path.stem}', or finds another module. Rename it.")
    found = {}
    for node in tree.body:
        for call in node.decorator_list if isinstance(node, ast.ClassDef) else []:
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
