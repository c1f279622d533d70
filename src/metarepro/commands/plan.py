"""`metarepro plan`: what would run, why, and for how long."""

import argparse
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from metarepro.commands.config_files import plan_from
from metarepro.config.names import require
from metarepro.experiments.costs import estimated_seconds
from metarepro.store.checkpoint_file import CHECKPOINT_FILE
from metarepro.store.records import newest_by_settings
from metarepro.store.runs import Run, unfinished


def reason(run: Run, earlier: Mapping[str, str]) -> str:
    if (run.folder / CHECKPOINT_FILE).exists():
        return "interrupted; resumes"
    return "the code changed" if run.settings_key in earlier else "new settings or data"


def line(label: str, runs: list[Run], why: str = "") -> str:
    hours = (sum(estimated_seconds(run, gpu) for run in runs) / 3600 for gpu in (False, True))
    return f"{label:<18}{len(runs):>6}{next(hours):>12.2f}{next(hours):>12.2f}  {why}".rstrip()


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("metarepro plan", description=__doc__)
    parser.add_argument("targets", nargs="*", help="names or files of targets (default: all)")
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[])
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--runs", action="store_true", help="list each run, not each kind")
    given = parser.parse_args(arguments)
    plan = plan_from(given.configfile, given.config)
    targets = [Path(target).stem for target in given.targets]
    require("plan", targets, ["all", *plan.cells])
    pending = plan.pending if "all" in targets or not targets else unfinished(plan.runs_for(targets))
    if not pending:
        print("Every run is finished. At most, tables and figures would be redrawn.")
        return
    groups, earlier = defaultdict(list), newest_by_settings()
    for run in pending.values():
        groups[run.name if given.runs else run.stage, reason(run, earlier)].append(run)
    width = max(18, *(len(label) + 1 for label, _ in groups))
    print(f"{'what':<{width}}{'runs':>6}{'hours, CPU':>12}{'hours, GPU':>12}  why")
    for (label, why), runs in sorted(groups.items()):
        print(line(label.ljust(width), runs, why))
    print(line("total".ljust(width), list(pending.values())))
    print("\nHours are rough sums over jobs, on one core or with one GPU each. Downloads and queueing come on top.")
