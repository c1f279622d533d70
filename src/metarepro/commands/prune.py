"""`metarepro prune`: list, then remove, the runs that no config in this `results/` uses."""

import argparse
import re
import shutil
import sys
from pathlib import Path

from metarepro.commands.config_files import plan_from
from metarepro.commands.main import config_file
from metarepro.jobs.making import empty
from metarepro.jobs.runner import LOGS
from metarepro.planning.outputs import MANIFESTS
from metarepro.planning.plan import Plan
from metarepro.planning.reasons import duration
from metarepro.store.checkpoint_file import read_checkpoint
from metarepro.store.files import read_json
from metarepro.store.index import Store
from metarepro.store.locks import RUN_LOCK, locked
from metarepro.store.runs import RUNS, with_upstream


def used_by(plan: Plan) -> set[str]:
    """Finished or not, however far upstream."""
    wanted = plan.wanted()
    stored = (piece for run in with_upstream(wanted) for piece in plan.store.stored(run)[0])
    return {*plan.pending, *(piece.name for piece in stored), *(piece.name for run in wanted for piece in run.pieces)}


def named_in(folder: Path) -> set[str]:
    """The runs behind a config's tables and models, as far as its folder tells without the config."""
    names = set()
    for manifest in (folder / MANIFESTS).rglob("*.json"):
        names |= {*re.findall(rf'"{RUNS}/([^/"]+)', manifest.read_text(errors="replace"))}
        names |= {*read_json(manifest).get("upstream", [])}
    return names


def with_inputs(names: set[str], store: Store) -> set[str]:
    found, waiting = set(names), list(names)
    while waiting:
        if record := store.records.get(waiting.pop()):
            waiting += (new := set(record["upstream"]) - found)
            found |= new
    return found


def seconds_spent(folder: Path, store: Store) -> float:
    record = store.records.get(folder.name)
    return float(record["seconds"] if record else getattr(read_checkpoint(folder), "seconds", 0))


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def remove(folder: Path) -> bool:
    if not (lock := locked(folder / RUN_LOCK, wait=False)):
        print(f"{folder.name} is running, and was kept.")
        return False
    with lock:
        empty(folder)
    shutil.rmtree(folder)
    (LOGS / f"{folder.name}.log").unlink(missing_ok=True)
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
    plans = list(map(plan_from, stacks))
    store = plans[-1].store
    used = with_inputs({name for plan in plans for name in used_by(plan)}, store)
    for folder in sorted({path.parent for path in RUNS.parent.glob(f"*/{MANIFESTS}")} - {one.folder for one in plans}):
        if kept := with_inputs(named_in(folder), store) - used:
            count = len(kept & store.records.keys())
            print(f"Keeping {count} more runs for {folder}. To let them go, name its config or delete that folder.")
            used |= kept
    unused = [path for path in sorted(RUNS.glob("[!.]*")) if path.is_dir() and path.name not in used]
    sizes = {folder: (megabytes(folder), seconds_spent(folder, store)) for folder in unused}
    for folder, (size, seconds) in sizes.items():
        print(f"{size:10.1f} MB {seconds / 3600:8.2f} h  {folder}")
    size, seconds = (sum(pair[index] for pair in sizes.values()) for index in (0, 1))
    print(f"{len(unused)} runs, {size:,.1f} MB, are used by no config. Making them took {duration(seconds)}.")
    if unused and (given.yes or (sys.stdin.isatty() and input("Remove them? [y/N] ").lower() in ("y", "yes"))):
        print(f"Removed {sum(map(remove, unused))} runs.")
    elif unused:
        print("Nothing was removed. Add --yes to remove them.")
