"""`metarepro prune`: list, then remove, the runs that none of the given configs uses."""

import argparse
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from metarepro.commands.config_files import plan_from
from metarepro.commands.main import config_file
from metarepro.jobs.runner import SPARE_RECORD
from metarepro.store.locks import RUN_LOCK, locked
from metarepro.store.records import read_record
from metarepro.store.runs import RECORD, RUNS, Run


def used_by(wanted: Iterable[Run]) -> set[str]:
    """These runs and all that they are made from. A stand-in was made from the runs that its record names."""
    planned: dict[str, Run] = {}
    waiting = list(wanted)
    while waiting:
        if (run := waiting.pop()).name not in planned:
            planned[run.name] = run
            waiting += run.upstream
    used, recorded = set(planned), [name for name, run in planned.items() if run.stand_in]
    while recorded:
        if (RUNS / (name := recorded.pop()) / RECORD).exists():
            upstream = set(read_record(name)["upstream"]) - used
            used |= upstream
            recorded += upstream
    return used


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def remove(folder: Path) -> bool:
    if not (lock := locked(folder / RUN_LOCK, wait=False)):
        print(f"{folder.name} is running, and was kept.")
        return False
    with lock:
        # The records go first, so that half a run can never pass for a finished one.
        for record in (SPARE_RECORD, RECORD):
            (folder / record).unlink(missing_ok=True)
    shutil.rmtree(folder)
    Path("results/logs", f"{folder.name}.log").unlink(missing_ok=True)
    return True


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("metarepro prune", description=__doc__)
    parser.add_argument("configs", nargs="*", help="every config whose runs you want to keep")
    parser.add_argument(
        "--configfile", nargs="+", action="append", default=[], help="one more config, stacked from these files"
    )
    parser.add_argument("--yes", action="store_true", help="remove without asking")
    given = parser.parse_args(arguments)
    if not (stacks := [[config_file(name)] for name in given.configs] + given.configfile):
        parser.error("name every config whose runs you want to keep, such as: quick paper mine.yaml")
    used = used_by(run for files in stacks for run in plan_from(files).wanted)
    unused = [path for path in sorted(RUNS.glob("[!.]*")) if path.is_dir() and path.name not in used]
    sizes = {folder: megabytes(folder) for folder in unused}
    for folder, size in sizes.items():
        print(f"{size:10.1f} MB  {folder}")
    print(f"{len(unused)} runs, {sum(sizes.values()):,.1f} MB, are used by none of these configs.")
    if unused and (given.yes or (sys.stdin.isatty() and input("Remove them? [y/N] ").lower() in ("y", "yes"))):
        print(f"Removed {sum(map(remove, unused))} runs.")
    elif unused:
        print("Nothing was removed. Add --yes to remove them.")
