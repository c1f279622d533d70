"""Making one run: under a lock, from the code and data that its key names, and with the record written last."""

import os
import shutil
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from metarepro.errors import InputError
from metarepro.progress import log
from metarepro.runs.saving import SaveModel
from metarepro.store.checkpoint_file import CHECKPOINT_FILE, read_checkpoint
from metarepro.store.identity import unchanged
from metarepro.store.locks import RUN_LOCK, locked
from metarepro.store.records import Record, is_finished, outputs_in, read_record, write_record
from metarepro.store.runs import RECORD, Run

Stage = Callable[[Any], None]


def upstream_records(run: Run) -> list[Record]:
    records = []
    for piece in {piece.name: piece for earlier in run.upstream for piece in earlier.pieces}.values():
        record = read_record(piece.folder / RECORD)
        if not record or record.damage:
            problem = f"is damaged: {record.damage}" if record else "is not finished"
            raise InputError(f"The run {piece.name} {problem}. Run the same command again to make it.")
        records.append(record)
    return records


def empty(folder: Path) -> None:
    # The record goes first, so that half a run can never pass for a finished one.
    Record(folder / RECORD, {}).remove()
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name != RUN_LOCK:
            path.unlink()


def make(run: Run, stage: Stage, job: str) -> None:
    if run.present_code() != run.code:
        raise InputError("The code was edited after this job was planned. Run the same command again.")
    upstream, folder = upstream_records(run), run.record_path.parent
    started = time.monotonic() - getattr(read_checkpoint(folder), "seconds", 0)
    with unchanged(run.data_files):
        stage(run)
    if isinstance(run, SaveModel):
        files = [os.path.relpath(run.path, folder)]
    else:
        files = outputs_in(folder)
        for partial in folder.rglob(".partial-*"):
            partial.unlink()
    write_record(run.record_path, run, files, upstream, time.monotonic() - started, job)
    (folder / CHECKPOINT_FILE).unlink(missing_ok=True)


def finish(run: Run, stage: Stage | None = None, job: str = "") -> None:
    """Makes the run, unless another process has. Its upstream runs must be finished."""
    folder = run.record_path.parent
    if not (lock := locked(folder / RUN_LOCK, wait=False)):
        log.info("waiting for another process that is carrying out this run")
        lock = locked(folder / RUN_LOCK, wait=True)
    with lock:  # type: ignore[union-attr]
        if is_finished(run):
            return
        if run.record_path.exists() and not isinstance(run, SaveModel):
            empty(folder)
        make(run, stage or getattr(import_module(run.module), run.module.rpartition(".")[2]), job)
