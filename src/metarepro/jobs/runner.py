"""Carrying out one run, in a process of its own."""

import json
import logging
import os
import sys
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from metarepro.errors import InputError
from metarepro.jobs.cards import take_card
from metarepro.progress import log
from metarepro.store import code
from metarepro.store.checkpoint_file import CHECKPOINT_FILE, read_checkpoint
from metarepro.store.files import flush_to_disk, write_if_changed
from metarepro.store.locks import RUN_LOCK, locked
from metarepro.store.records import new_record
from metarepro.store.runs import RECORD, RUNS, from_json

# Keeps glibc from returning each step's buffers to the system, only to fault them in again on the next.
# Those that are too large to keep, as on images, come in huge pages.
JOB_ENVIRONMENT = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}
# Snakemake deletes a job's output when it starts the job again, as it does when an earlier Snakemake was killed
# and left the job running. With this copy, that costs no training.
SPARE_RECORD = ".run.json"


def compute(folder: Path, job: dict[str, Any]) -> None:
    identity = json.loads(job["identity"])
    for plugin_folder in job["plugin_folders"]:
        code.add_plugin_folder(plugin_folder)
    if code.fingerprint(job["modules"]) != identity["code"]:
        raise InputError("The code was edited after this job was planned. Run the same command again.")
    started = time.monotonic() - getattr(read_checkpoint(folder), "seconds", 0)
    stage = "join" if "shards" in job["arguments"] else identity["stage"]
    import_module(f"metarepro.stages.{stage}").run(folder, **job["arguments"])
    for path in folder.rglob("*"):
        if path.name.startswith(".partial-"):
            path.unlink()
        elif path.is_file():
            flush_to_disk(path)
    write_if_changed(folder / SPARE_RECORD, json.dumps(new_record(folder, job, time.monotonic() - started), indent=1))
    flush_to_disk(folder / SPARE_RECORD)


def carry_out(description: str, gpus: str = "any") -> None:
    """`gpus` is "any" where nothing hands them out, "scheduler" on a cluster, or else the cards to pick from."""
    job = json.loads(description, object_hook=from_json)
    folder = RUNS / job["name"]
    if gpus != "any" and "device" in job["arguments"]:
        job["arguments"]["device"] = "cuda" if job["uses_gpu"] else "cpu"
    with ExitStack() as locks:
        if not (lock := locked(folder / RUN_LOCK, wait=False)):
            log.info("waiting for another process that is carrying out this run")
            lock = locked(folder / RUN_LOCK, wait=True)
        locks.enter_context(lock)  # type: ignore[arg-type]
        if (folder / RECORD).exists():
            return
        if not (folder / SPARE_RECORD).exists():
            if job["uses_gpu"] and gpus not in ("any", "scheduler"):
                locks.enter_context(take_card(gpus.split(",")))
                log.info("using GPU %s", os.environ["CUDA_VISIBLE_DEVICES"])
            compute(folder, job)
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        write_if_changed(folder / RECORD, (folder / SPARE_RECORD).read_text(encoding="utf-8"))


def main(job_file: str, log_file: str, gpus: str) -> None:
    handler = logging.FileHandler(log_file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(handler)
    try:
        carry_out(Path(job_file).read_text(encoding="utf-8"), gpus)
    except InputError as error:
        log.error("%s", error)
        sys.exit(f"\nmetarepro: {error}\n")
    except Exception:
        log.exception("The job failed.")
        raise
