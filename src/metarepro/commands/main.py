"""The `metarepro` command: Snakemake on the packaged workflow, and `resume`, `plan`, `harmless` and `prune`."""

import os
import subprocess
import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from platformdirs import user_cache_path

from metarepro.config.loading import PRESET_FILES, parsed
from metarepro.data.readers.formats import read_text
from metarepro.errors import InputError, suggestion
from metarepro.locations import PRESETS, WORKFLOW
from metarepro.store.files import write_if_changed
from metarepro.store.identity import digest

USAGE = """\
usage: metarepro --cores N [TARGET ...] [--configfile FILE ...] [--profile NAME] [any Snakemake option]
       metarepro resume ARGUMENTS                             the same, after Snakemake itself was killed
       metarepro plan [TARGET ...] [--configfile FILE ...]    what would run, why, and for how long
       metarepro harmless SOURCE ... [--configfile FILE ...]  keep the runs that edits to these files would redo
       metarepro prune FILE ...                               remove the runs that these configs do not use

Results go under results/ in the current folder. FILE may be a preset: quick, laptop or paper.
NAME may be slurm, generic or gpu. `snakemake --help` lists the other options."""
CONFIG_FILES, CHANGES = ("--configfile", "--configfiles"), ("--config", "-C")
SCRATCH = Path(".snakemake")


def config_file(name: str) -> str:
    return str(PRESETS / PRESET_FILES[name]) if name in PRESET_FILES and not Path(name).is_file() else name


def profile(name: str) -> str:
    packaged = WORKFLOW / "profiles" / name
    return str(packaged) if name.isalpha() and packaged.is_dir() and not Path(name, "config.yaml").exists() else name


def existing_config(name: str) -> str:
    if Path(found := config_file(name)).exists():
        return found
    path = Path(name)
    nearby = [str(file) for ending in ("yaml", "yml", "json") for file in path.parent.glob(f"*.{ending}")]
    target = "" if path.suffix in (".yaml", ".yml") else f" If '{name}' is a target, put it before --configfile."
    raise InputError(f"There is no config file {name}. {suggestion(name, [*nearby, *PRESET_FILES])}{target}")


def config_for_snakemake(name: str) -> str:
    """Snakemake reads only UTF-8, and answers a file that it cannot use with a traceback."""
    path = Path(existing_config(name))
    parsed(text := read_text(path), name)
    if path.read_bytes().removeprefix(BOM_UTF8) != text.encode():
        write_if_changed(path := SCRATCH / "configs" / f"{digest(text)[:16]}.yaml", text)
    return str(path)


def change(setting: str) -> str:
    if "=" not in setting:
        raise InputError(f"--config takes KEY=VALUE. If '{setting}' is a target, put it before --config.")
    return setting


def resolved(arguments: list[str], config: Callable[[str], str]) -> list[str]:
    """With the values of some options checked, and packaged files in place of their names."""
    resolvers = dict.fromkeys(CONFIG_FILES, config) | dict.fromkeys(CHANGES, change) | {"--profile": profile}
    result, option = [], ""
    for argument in arguments:
        if not argument.startswith("-"):
            result.append(resolvers.get(option, str)(argument))
            continue
        option, equals, value = argument.partition("=")
        result.append(f"{option}={resolvers.get(option, str)(value)}" if equals else option)
        # After an equals sign, an option takes no further words.
        option = "" if equals else option
    return result


def snakemake(arguments: list[str]) -> list[str]:
    return [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile"), *arguments]


def ensure_cache_folder() -> None:
    """Snakemake needs one, and in a container or on a cluster node the home folder may be out of reach."""
    try:
        user_cache_path("snakemake").mkdir(parents=True, exist_ok=True)
        is_usable = os.access(user_cache_path("snakemake"), os.W_OK)
    except (OSError, RuntimeError):
        is_usable = False
    if not is_usable:
        os.environ["XDG_CACHE_HOME"] = str(SCRATCH.absolute() / "cache")


def run(given: list[str]) -> None:
    if given[0] != "prune" and sum(word.partition("=")[0] in CONFIG_FILES for word in given) > 1:
        raise InputError("Only the last --configfile would count. To stack files, name them all after one.")
    if given[0] in ("plan", "harmless", "prune"):
        import_module(f"metarepro.commands.{given[0]}").main(resolved(given[1:], existing_config))
        return
    arguments = resolved(given, config_for_snakemake)
    ensure_cache_folder()
    if arguments[0] == "resume":
        # A Snakemake that was killed leaves the folder locked, and its running jobs marked as incomplete.
        if failure := subprocess.call(snakemake([*arguments[1:], "--unlock"])):
            sys.exit(failure)
        arguments = [*arguments[1:], "--rerun-incomplete"]
    os.execv(sys.executable, snakemake(arguments))


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    try:
        run(sys.argv[1:])
    except InputError as error:
        sys.exit(f"metarepro: {error}")
