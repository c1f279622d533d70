"""Saving a long job's progress about once a minute and on SIGTERM, so that a rerun carries on from there."""

import io
import os
import signal
import threading
import time
from pathlib import Path
from typing import Any, Self

import torch

from metarepro.progress import log
from metarepro.store.checkpoint_file import Saved, read_checkpoint, write_checkpoint


class Checkpoint:
    """`content` is a tree of tensors and plain values: what the last attempt saved, or else empty.

    Whoever works inside the `with` block keeps it current, and calls `reached` whenever it is consistent.
    """

    def __init__(self, folder: Path) -> None:
        saved = read_checkpoint(folder)
        self.content: dict[str, Any] = {}
        if saved:
            self.content = torch.load(io.BytesIO(saved.content), map_location="cpu", weights_only=True)
            log.info("resuming from a checkpoint, after %.0f s of earlier work", saved.seconds)
        self.folder, self.is_terminated = folder, False
        self.interval = float(os.environ.get("METAREPRO_CHECKPOINT_SECONDS", 60))
        self.due = time.monotonic() + self.interval
        self.started = time.monotonic() - (saved.seconds if saved else 0)

    def __enter__(self) -> Self:
        # Only the main thread may handle signals.
        self.handles_signal = threading.current_thread() is threading.main_thread()
        if self.handles_signal:
            self.earlier_handler = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "is_terminated", True))
        return self

    def __exit__(self, *error: object) -> None:
        if self.handles_signal:
            signal.signal(signal.SIGTERM, self.earlier_handler)

    def reached(self, **progress: Any) -> None:
        self.content |= progress
        if self.is_terminated:
            self.save()
            log.info("stopped by SIGTERM")
            raise SystemExit(128 + signal.SIGTERM)
        if time.monotonic() >= self.due:
            self.save()

    def save(self) -> None:
        torch.save(self.content, content := io.BytesIO())
        try:
            write_checkpoint(self.folder, Saved(content.getvalue(), round(time.monotonic() - self.started, 1)))
        except OSError as error:
            log.warning("Could not write a checkpoint (%s). Training goes on, and the last one stands.", error.strerror)
        self.due = time.monotonic() + self.interval
