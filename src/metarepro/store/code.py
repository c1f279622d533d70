"""A fingerprint of the code that a run uses, found without importing it.

It covers the given modules and all that they import, from this package or from a plugin's folder.
Comments, docstrings and layout do not count.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE_PARENT = Path(__file__).parents[2]

# These cannot change a result, so editing them reruns nothing.
NEUTRAL = {
    "metarepro",
    "metarepro.errors",
    "metarepro.store.checkpoint_file",
    "metarepro.store.files",
    "metarepro.plugins",
    "metarepro.progress",
    "metarepro.registry",
    "metarepro.stages.download",
    "metarepro.stages.download_folder",
    "metarepro.stages.download_model",
}

plugin_folders: list[Path] = []


def add_plugin_folder(folder: Path) -> None:
    if folder not in plugin_folders:
        plugin_folders.append(folder)
        sys.path.append(str(folder))


def source_file(module: str) -> Path | None:
    roots = [PACKAGE_PARENT] if module.startswith("metarepro.") else plugin_folders
    stem = module.replace(".", "/")
    candidates = (root / name for root in roots for name in (f"{stem}.py", f"{stem}/__init__.py"))
    return next((path for path in candidates if path.is_file()), None)


def outline(node: object) -> object:
    """The syntax tree as nested lists. Empty fields are left out, as new Python versions add them."""
    if isinstance(node, list):
        return [
            outline(item) for item in node if not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))
        ]
    if isinstance(node, ast.AST):
        fields = ((name, outline(value)) for name, value in ast.iter_fields(node))
        return [type(node).__name__, *(field for field in fields if field[1] not in (None, []))]
    return node


@cache
def inspect(path: Path, module: str) -> tuple[str, frozenset[str]]:
    """A file's digest, and every name it imports that might be a module."""
    tree = ast.parse(path.read_bytes(), path)
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    imported: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            anchor = package[: len(package) - node.level + 1] if node.level else []
            parent = ".".join([*anchor, *filter(None, [node.module])])
            imported.update([parent, *(f"{parent}.{alias.name}" for alias in node.names)])
    return hashlib.sha256(repr(outline(tree)).encode()).hexdigest(), frozenset(imported)


@cache
def closure(module: str) -> dict[str, str]:
    digests: dict[str, str] = {}
    waiting, seen = {module}, set(NEUTRAL)
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if path := source_file(name):
            digests[name], imported = inspect(path, name)
            waiting |= imported
    return digests


def fingerprint(modules: Iterable[str]) -> str:
    digests = {name: digest for module in modules for name, digest in closure(module).items()}
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()
