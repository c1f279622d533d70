"""Which code differs from the release, found without importing it. Comments, docstrings and layout do not count.

`released.json` has the digest of each module that can affect a number. `make release` brings it up to date. It also has
the file's checksum and imports, which save parsing a file that nobody has touched.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

PACKAGE_PARENT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_name("released.json")

# All else only decides settings, which are in a key by value, or moves and shows what was computed.
NUMERICAL = ("data", "evidence.metrics", "learners", "networks", "randomness", "saved", "stages", "tasml", "training")
EXCEPT = (
    *("data.catalogue", "data.definition", "data.readers.downloads"),
    *("stages.data.download", "stages.features.download_backbone"),
)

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
def listed() -> dict[str, list[str]]:
    return dict(json.loads(RELEASED.read_bytes()))


def short_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def inspect(path: Path, module: str) -> tuple[str, frozenset[str]]:
    """A file's digest, and every name it imports that might be a module."""
    content = path.read_bytes()
    digest, checksum, *imports = listed().get(module, ["", ""])
    if checksum == short_checksum(content):
        return digest, frozenset(imports)
    tree = ast.parse(content, path)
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


def is_numerical(module: str) -> bool:
    package, _, inner = module.partition(".")
    return package != "metarepro" or (inner.startswith(NUMERICAL) and not inner.startswith(EXCEPT))


@cache
def closure(module: str, counts: Callable[[str], bool] = is_numerical) -> dict[str, str]:
    """The digests of a module and of all that it imports, from this package or from a plugin's folder."""
    digests: dict[str, str] = {}
    waiting, seen = {module}, set[str]()
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if counts(name) and (path := source_file(name)):
            digests[name], imported = inspect(path, name)
            waiting |= imported
    return digests


@cache
def released() -> dict[str, str]:
    return {module: digest for module, (digest, *_) in listed().items()}


@cache
def edited(module: str) -> dict[str, str]:
    return {name: digest for name, digest in closure(module).items() if released().get(name) != digest}


def edits(modules: Iterable[str]) -> dict[str, str]:
    """The digests of the plugins, and of the modules that differ from the release, among all that `modules` use."""
    return {name: digest for module in modules for name, digest in edited(module).items()}


def is_presentation(module: str) -> bool:
    return module.removeprefix("metarepro.").startswith(("reporting", "evidence", "targets.tasml", "targets.lava"))


def fingerprint(*modules: str) -> str:
    """Of code that makes tables, figures or the report, released or not: those take seconds to make again."""
    digests = sorted(digest for module in modules for digest in closure(module, is_presentation).values())
    return hashlib.sha256(repr(digests).encode()).hexdigest()


def present_list() -> dict[str, list[str]]:
    found = {}
    for path in sorted((PACKAGE_PARENT / "metarepro").rglob("*.py")):
        name = ".".join(path.relative_to(PACKAGE_PARENT).with_suffix("").parts).removesuffix(".__init__")
        if is_numerical(name):
            digest, imported = inspect(path, name)
            own = sorted(one for one in imported if one.startswith("metarepro.") and source_file(one))
            found[name] = [digest, short_checksum(path.read_bytes()), *own]
    return found


def present_digests() -> dict[str, str]:
    return {module: digest for module, (digest, *_) in present_list().items()}


if __name__ == "__main__":
    lines = (f" {json.dumps(module)}: {json.dumps(entry)}" for module, entry in present_list().items())
    RELEASED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
