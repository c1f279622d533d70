"""Packing the work that is asked for into jobs: few, since each starts torch or waits in a queue, but enough."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from metarepro.jobs.job import Job
from metarepro.jobs.needs import TIME_MARGIN
from metarepro.planning.plan import Plan
from metarepro.store import code
from metarepro.store.records import read_record
from metarepro.store.runs import RECORD, Run

# Estimated seconds. Locally, a job is worth its start from the first, and longer ones would only share out badly.
SHORTEST_LOCAL_JOB, LONGEST_LOCAL_JOB = 15, 120
SHORTEST_CLUSTER_JOB = 600
# On a cluster, work is cut into about this many jobs, besides one for each rule and data set.
CLUSTER_SHARES = 50
LONGEST_LABEL = 100


def packed(runs: list[Run], seconds: dict[Run, float], limit: float) -> list[list[Run]]:
    """The longest first, each into the first job that has room."""
    jobs: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: -seconds[run]):
        with_room = (job for job in jobs if sum(seconds[one] for one in [*job, run]) <= limit)
        if (job := next(with_room, None)) is None:
            jobs.append(job := [])
        job.append(run)
    return jobs


def label(runs: list[Run]) -> str:
    labels = [run.label() for run in runs]
    shared = [word for word in labels[0] if all(word in other for other in labels)]
    return "-".join(shared + [f"{len(runs)}runs"] * (len(runs) > 1))[:LONGEST_LABEL]


def goals_in(request: str, plan: Plan) -> list[str]:
    """Of a rule's name or a file's path. Empty if that cannot be told."""
    path = Path(request)
    if request in ("all", "default") or path == plan.folder / "report.html":
        return list(plan.goals)
    if path in plan.models:
        return ["models"]
    is_ours = request == path.stem or path.parent.parent == plan.folder
    return [path.stem] if is_ours and path.stem in plan.goals else []


class Schedule:
    """`cores` is None on a cluster. `token` is in each job's name, to tell it from those of earlier invocations.

    If it cannot be told what `asked` needs, as in another workflow, runs share a job only if they serve the same goals.
    """

    def __init__(self, plan: Plan, asked: Collection[str], cores: int | None, cards: str, token: str) -> None:
        self.plan, self.jobs = plan, dict[str, Job]()
        goals = [goals_in(request, plan) for request in asked or ["all"]]
        is_known = all(goals)
        needed_by: dict[Run, list[str]] = defaultdict(list)
        for goal in [goal for goal in plan.goals if not is_known or any(goal in some for some in goals)]:
            for run in plan.work_for([goal]):
                needed_by[run].append(goal)
        groups = defaultdict(list)
        for run, consumers in needed_by.items():
            # A problem with one data set should stop no other.
            groups[run.stage, run.dataset, run.uses_gpu(), run.threads(), *([] if is_known else consumers)].append(run)
        seconds = {run: run.seconds(run.uses_gpu() and cards != "any") for run in needed_by}
        longest = 3600 * plan.config.cluster.max_hours / TIME_MARGIN
        on_cluster = min(max(sum(seconds.values()) / CLUSTER_SHARES, SHORTEST_CLUSTER_JOB), longest)
        for runs in groups.values():
            share = 1.1 * sum(seconds[run] for run in runs) / (cores or 1)
            limit = min(max(share, SHORTEST_LOCAL_JOB), LONGEST_LOCAL_JOB) if cores else on_cluster
            for some in packed(runs, seconds, limit):
                name = f"{label(some)}-{token}{len(self.jobs)}"
                self.jobs[name] = Job(name, some, code.plugin_folders, cards)
        self.job_of = {run.name: job for job in self.jobs.values() for run in job.runs}

    def inputs(self, job: Job, rules: Collection[str]) -> list[str]:
        """What the job reads from those rules: the output of a job that is yet to run, or a finished run's record."""
        pieces = (piece for run in job.runs for one in run.upstream if one.stage in rules for piece in one.pieces)
        paths = (self.job_of[one.name].receipt if one.name in self.job_of else one.folder / RECORD for one in pieces)
        return sorted(set(map(str, paths)))

    def receipts(self, runs: Iterable[Run]) -> list[str]:
        """Of the jobs that make or made these runs. They stay the same once those are done, so nothing is redrawn."""
        planned, earlier = set(), set()
        for run in runs:
            for piece in run.pieces:
                if piece.name in self.job_of:
                    planned.add(str(self.job_of[piece.name].receipt))
                elif record := self.plan.store.records.get(piece.name) or read_record(run.record_path):
                    earlier.add(record["job"])
        return sorted(planned | {receipt for receipt in earlier if Path(receipt).is_file()})
