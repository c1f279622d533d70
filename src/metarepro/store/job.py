"""Carrying out one run, in a process of its own."""

import json
import logging
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from metarepro.errors import InputError
from metarepro.progress import log
from metarepro.store import code
from metarepro.store.files import write_if_changed
from metarepro.store.runs import RECORD, RUNS, from_json
from metarepro.store.scores import join_scores

# Keeps glibc from returning each step's buffers to the system, only to fault them in again on the next.
JOB_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**29)}


def carry_out(description: str) -> None:
    job = json.loads(description, object_hook=from_json)
    identity, folder = json.loads(job["identity"]), RUNS / job["name"]
    if (folder / RECORD).exists():
        return
    for plugin_folder in job["plugin_folders"]:
        code.add_plugin_folder(plugin_folder)
    if code.fingerprint(job["modules"]) != identity["code"]:
        raise InputError("The code was edited after this job was planned. Run the same command again.")
    folder.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    if shards := job["arguments"].get("shards"):
        join_scores(folder, shards)
    else:
        import_module(f"metarepro.stages.{identity['stage']}").run(folder, **job["arguments"])
    record = identity | {
        "seconds": round(time.monotonic() - started, 1),
        "versions": {name: version(name) for name in ("metarepro", "numpy", "torch")},
    }
    write_if_changed(folder / RECORD, json.dumps(record, indent=1))


def main(job_file: Path, log_file: Path) -> None:
    handler = logging.FileHandler(log_file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addHandler(handler)
    try:
        carry_out(job_file.read_text(encoding="utf-8"))
    except InputError as error:
        log.error("%s", error)
        sys.exit(f"\nmetarepro: {error}\n")
    except Exception:
        log.exception("The job failed.")
        raise
