"""The `metarepro` command: Snakemake on the packaged workflow, and `resume`, `plan`, `harmless` and `prune`."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from metarepro.config.loading import PRESET_FILES
from metarepro.errors import InputError
from metarepro.locations import PRESETS, WORKFLOW

USAGE = """\
usage: metarepro --cores N [TARGET ...] [--configfile FILE ...] [--profile NAME] [any Snakemake option]
       metarepro resume ARGUMENTS                             the same, after Snakemake itself was killed
       metarepro plan [TARGET ...] [--configfile FILE ...]    what would run, why, and for how long
       metarepro harmless SOURCE ... [--configfile FILE ...]  keep the runs that edits to these files would redo
       metarepro prune FILE ...                               remove the runs that these configs do not use

Results go under results/ in the current folder. FILE may be a preset: quick, laptop or paper.
NAME may be slurm, generic or gpu. `snakemake --help` lists the other options."""


def config_file(name: str) -> str:
    return str(PRESETS / PRESET_FILES[name]) if name in PRESET_FILES and not Path(name).is_file() else name


def profile(name: str) -> str:
    packaged = WORKFLOW / "profiles" / name
    return str(packaged) if name.isalpha() and packaged.is_dir() and not Path(name, "config.yaml").exists() else name


def with_packaged_files(arguments: list[str]) -> list[str]:
    resolvers = {"--configfile": config_file, "--configfiles": config_file, "--profile": profile}
    result, option = [], ""
    for argument in arguments:
        if not argument.startswith("-"):
            result.append(resolvers.get(option, str)(argument))
            continue
        option, equals, value = argument.partition("=")
        result.append(option + equals + resolvers.get(option, str)(value))
    return result


def snakemake(arguments: list[str]) -> list[str]:
    return [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile"), *arguments]


def main() -> None:
    arguments = with_packaged_files(sys.argv[1:])
    if arguments in ([], ["-h"], ["--help"]):
        print(USAGE)
    elif arguments[0] in ("plan", "harmless", "prune"):
        try:
            import_module(f"metarepro.commands.{arguments[0]}").main(arguments[1:])
        except InputError as error:
            sys.exit(f"metarepro: {error}")
    elif arguments[0] == "resume":
        # A Snakemake that was killed leaves the folder locked, and its running jobs marked as incomplete.
        if failure := subprocess.call(snakemake([*arguments[1:], "--unlock"])):
            sys.exit(failure)
        os.execv(sys.executable, snakemake([*arguments[1:], "--rerun-incomplete"]))
    else:
        os.execv(sys.executable, snakemake(arguments))
