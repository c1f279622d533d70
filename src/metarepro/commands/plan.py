"""`metarepro plan`: what would run, why, and for how long."""

from collections import defaultdict
from pathlib import Path

from metarepro.commands.config_files import plan_from, planning_parser
from metarepro.config.names import require
from metarepro.planning.plan import Plan
from metarepro.planning.reasons import code_notice, damage_notice
from metarepro.runs.saving import SaveModel
from metarepro.store.checkpoint_file import CHECKPOINT_FILE
from metarepro.store.runs import Run


def reason(run: Run, plan: Plan) -> str:
    if (run.folder / CHECKPOINT_FILE).exists():
        return "interrupted; resumes"
    fitting = plan.store.fitting(run)
    if {run.name, *(record.name for record in fitting)} & plan.store.damaged.keys():
        return "damaged"
    if plan.store.of_other_code(run):
        return "the code changed"
    return "more seeds or targets" if fitting else "new settings or data"


def line(label: str, runs: list[Run], why: str = "") -> str:
    hours = (sum(run.seconds(gpu and run.uses_gpu()) for run in runs) / 3600 for gpu in (False, True))
    return f"{label:<18}{len(runs):>6}{next(hours):>12.2f}{next(hours):>12.2f}  {why}".rstrip()


def main(arguments: list[str]) -> None:
    parser = planning_parser("plan", __doc__)
    parser.add_argument("targets", nargs="*", help="names or files of targets (default: all)")
    parser.add_argument("--runs", action="store_true", help="list each run, not each kind")
    given = parser.parse_args(arguments)
    plan = plan_from(given.configfile, given.config)
    targets = [Path(target).stem for target in given.targets]
    require("plan", targets, ["all", *plan.goals])
    work = plan.work_for(plan.goals if "all" in targets or not targets else targets)
    pending = [run for run in work if not isinstance(run, SaveModel)]
    if notices := damage_notice(plan) + code_notice(plan.store, pending):
        print(*notices, "", sep="\n")
    if not pending:
        print("Every run is finished. At most, tables, figures and model files would be written again.")
        return
    groups = defaultdict(list)
    for run in pending:
        groups[run.name if given.runs else run.stage, reason(run, plan)].append(run)
    width = max(18, *(len(label) + 1 for label, _ in groups))
    print(f"{'what':<{width}}{'runs':>6}{'hours, CPU':>12}{'hours, GPU':>12}  why")
    for (label, why), runs in sorted(groups.items()):
        print(line(label.ljust(width), runs, why))
    print(line("total".ljust(width), pending))
    print("\nHours are rough sums over runs, on one core or with one GPU each. Downloads and queueing come on top.")
