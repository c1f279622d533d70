"""What each rule's script calls: its job's runs, each with a log and with its failure kept to itself."""

import gc
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from metarepro.cluster.cards import take_card
from metarepro.errors import InputError
from metarepro.jobs.job import Job, read_job
from metarepro.jobs.making import Stage, finish
from metarepro.jobs.status import Status
from metarepro.progress import Progress, log
from metarepro.store.code import add_plugin_folder
from metarepro.store.runs import Run

LOGS = Path("results/logs")
# Keeps glibc from returning each step's buffers to the system, only to fault them in again on the next.
# Those that are too large to keep, as on images, come in huge pages.
JOB_ENVIRONMENT = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}


@contextmanager
def logged_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler, loggers = logging.FileHandler(path, encoding="utf-8"), (log, logging.getLogger("py.warnings"))
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
        handler.close()


def failure_of(run: Run, stage: Stage, job: str) -> str | None:
    # Snakemake deletes a job's log when it starts the job again. A run's own log keeps every attempt.
    with logged_to(LOGS / f"{run.name}.log"):
        log.info("making %s", run.name)
        try:
            finish(run, stage, job)
        except InputError as error:
            log.error("%s", error)
            return str(error)
        except Exception as error:
            log.exception("The run failed.")
            traceback.print_exc()
            return f"{run.name} failed with {error!r}. Its log is {LOGS / run.name}.log."
    return None


def fail(job: Job, failures: list[str]) -> NoReturn:
    Status(failures=failures).write(job.name)
    sys.exit("\n".join(f"metarepro: {failure}" for failure in failures))


def carry_out(snakemake: Any, stage: Stage) -> None:
    """Calls `stage` on each run of a rule's job. One that fails does not stop the others."""
    # What the imports made is never garbage, and to search it would be a good part of a short job.
    gc.freeze()
    job = read_job(snakemake.wildcards.job)
    for name, values in snakemake.params.items():
        if values != job.values(name):
            fail(job, [f"the rule {job.rule} only shows `{name}`. Set it in the config, which keys follow."])
    for folder in job.plugin_folders:
        add_plugin_folder(folder)
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    with ExitStack() as held:
        held.enter_context(logged_to(Path(snakemake.log[0])))
        uses_gpu = job.runs[0].uses_gpu()
        if uses_gpu and job.cards not in ("any", "scheduler"):
            held.enter_context(take_card(job.cards.split(",")))
            log.info("using GPU %s", os.environ["CUDA_VISIBLE_DEVICES"])
        for run in job.runs if job.cards != "any" else []:
            vars(run)["device"] = "cuda" if uses_gpu else "cpu"
        failures = []
        for index, run in enumerate(job.runs):
            Status(index).write(job.name)
            Progress.watcher = lambda share, text, index=index: Status(index, share, text).write(job.name)
            try:
                failures.append(failure_of(run, stage, str(job.receipt)))
            except KeyboardInterrupt:
                fail(job, ["Interrupted. The same command goes on from here."])
    if any(failures):
        fail(job, list(dict.fromkeys(filter(None, failures))))
    job.receipt.write_text("".join(f"{getattr(run, 'path', run.folder)}\n" for run in job.runs), encoding="utf-8")
