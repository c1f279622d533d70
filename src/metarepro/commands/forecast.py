"""How far a workflow has come, and how long the rest will take at the pace that it has kept."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import median

from metarepro.jobs.job import Job
from metarepro.jobs.status import Status, read_status

# To start Python and import torch, or to make a table or a figure.
START_SECONDS = 3.0


@dataclass(eq=False)
class Step:
    """One of Snakemake's jobs. It has a `job` if it makes runs."""

    rule: str
    job: Job | None = None
    started: float | None = None
    ended: float | None = None
    status: Status = field(default_factory=Status)

    def __post_init__(self) -> None:
        runs, cards = (self.job.runs, self.job.cards) if self.job else ([], "any")
        self.estimates = [run.seconds(run.uses_gpu() and cards != "any") for run in runs]
        self.estimate = START_SECONDS + sum(self.estimates)

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.ended is None

    def read(self) -> Status:
        if self.job:
            self.status = read_status(self.job.name)
        return self.status

    @property
    def done(self) -> float:
        """In the seconds of its estimate."""
        if self.ended is not None:
            return self.estimate
        run, share = self.status.run, self.status.share
        return START_SECONDS + sum(self.estimates[:run]) + share * self.estimates[run] if run or share else 0.0

    def spent(self, now: float) -> float:
        return 0.0 if self.started is None else (now if self.ended is None else self.ended) - self.started


def forecast(steps: Collection[Step], began: float, now: float) -> tuple[float, float | None]:
    """The share that is done, and the seconds left once they can be told.

    Estimates are off by a factor that depends on the rule and the machine, so each rule's are scaled by its own pace.
    """
    by_rule = defaultdict(list)
    for step in steps:
        if step.done:
            by_rule[step.rule].append(step)
    paces = {rule: sum(one.spent(now) for one in own) / sum(one.done for one in own) for rule, own in by_rule.items()}
    if not (spent := sum(step.spent(now) for step in steps)) or not paces:
        return 0.0, None
    usual = median(paces.values())
    left = sum((step.estimate - step.done) * paces.get(step.rule, usual) for step in steps)
    # The first jobs only read data, which says little about training.
    is_known = len(paces) >= min(4, len({step.rule for step in steps})) or now - began > 60
    return (spent / (spent + left), left * (now - began) / spent) if is_known else (0.0, None)
