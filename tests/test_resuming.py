"""Long jobs are killed, run again, and must end with the uninterrupted run's bytes."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import pytest
import torch
from builders import ROOT, embedding_store, episodes_setup, image_store, sine_setup
from hypothesis import given
from hypothesis import strategies as st

from metarepro.jobs.runner import carry_out
from metarepro.store.checkpoint_file import CHECKPOINT_FILE, Saved, read_checkpoint, write_checkpoint
from metarepro.store.identity import DataFile
from metarepro.store.runs import Run, unfinished
from metarepro.training.checkpoints import Checkpoint

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def long_job(kind, data, device):
    """A second or two of work. A GPU needs more steps for that."""
    extras, longer = {"device": device}, 1 if device == "cpu" else 5
    if kind == "backbone":
        images = DataFile(image_store(data), "images")
        settings = {"images": images, "width": 4, "flip": True, "train_on_validation": True, "seed": 0}
        return Run("backbone", settings | {"epochs": 60 * longer}, extras)
    training = {"optimiser": {"rate": 1e-2}, "batch": 2, "steps": 230 * longer}
    if kind == "meta-training":
        return Run(
            "meta_train", training | {"setup": sine_setup("metamix", 8), "seeds": [0, 1], "validation": None}, extras
        )
    setup = episodes_setup(DataFile(embedding_store(data), "embeddings"))
    if kind == "pretraining":
        return Run(
            "meta_train", training | {"setup": setup, "seeds": [0], "validation": {"every": 7, "tasks": 5}}, extras
        )
    bank = Run("bank", {"source": setup["source"], "size": 30, "targets": {"test": 12}, "seed": 0})
    conditioning = {"weights": None, "top_m": 10, "weighted": False, "beta": [1, 1], "batch": 2, "stack": 1}
    settings = {"setup": setup, "start": None, "bank": bank, "split": "test", "seed": 0, "steps": 25 * longer**2}
    return Run("adapt", settings | {"conditioning": conditioning | {"optimiser": {"rate": 1e-2}}}, extras)


def prepare(run, folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    for earlier in unfinished(run.upstream).values():
        carry_out(json.dumps(earlier.job()))
    (folder / "job.json").write_text(json.dumps(run.job()))


def outputs(run):
    return {path.name: path.read_bytes() for path in run.folder.glob("[!.]*") if path.name != "run.json"}


def interrupt(run, how, seconds_between):
    """Starts the job, and signals it once it has written one more checkpoint."""
    path = run.folder / CHECKPOINT_FILE
    before = path.exists() and path.read_bytes()
    command = [sys.executable, ROOT / "workflow/scripts/run.py", "job.json", "job.log", "any"]
    with subprocess.Popen(command, env=os.environ | {"METAREPRO_CHECKPOINT_SECONDS": str(seconds_between)}) as job:
        while not (path.exists() and path.read_bytes() != before):
            assert job.poll() is None, "the job ended before it could be interrupted"
            time.sleep(0.005)
        job.send_signal(how)
    assert not run.record.exists()
    return job.returncode


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["backbone", "pretraining", "adaptation", "meta-training"])
def test_a_job_killed_twice_ends_as_if_it_never_was(tmp_path, monkeypatch, caplog, kind, device):
    caplog.set_level("INFO", "metarepro")
    run = long_job(kind, tmp_path, device)
    prepare(run, tmp_path / "whole", monkeypatch)
    carry_out(json.dumps(run.job()))
    wanted = outputs(run)

    prepare(run, tmp_path / "killed", monkeypatch)
    assert interrupt(run, signal.SIGKILL, 0.2) == -signal.SIGKILL
    assert interrupt(run, signal.SIGTERM, 0.1) == 128 + signal.SIGTERM
    assert "stopped by SIGTERM" in (tmp_path / "killed/job.log").read_text()
    earlier_seconds = read_checkpoint(run.folder).seconds
    carry_out(json.dumps(run.job()))
    assert "resuming from a checkpoint" in caplog.text
    assert wanted and outputs(run) == wanted
    record = json.loads(run.record.read_text())
    assert record["seconds"] >= earlier_seconds and record["device"].startswith(device)


def test_sigterm_saves_at_once_however_recent_the_last_checkpoint(tmp_path):
    with pytest.raises(SystemExit), Checkpoint(tmp_path) as checkpoint:
        checkpoint.reached(step=1)
        assert not (tmp_path / CHECKPOINT_FILE).exists()
        signal.raise_signal(signal.SIGTERM)
        checkpoint.reached(step=2)
    assert Checkpoint(tmp_path).content == {"step": 2}


@given(position=st.integers(0, 150), is_cut=st.booleans())
def test_a_damaged_checkpoint_is_never_resumed_from(tmp_path_factory, position, is_cut):
    folder = tmp_path_factory.mktemp("run")
    write_checkpoint(folder, saved := Saved(bytes(range(100)), 12.5))
    assert read_checkpoint(folder) == saved
    content = bytearray((folder / CHECKPOINT_FILE).read_bytes())
    content[position] ^= 1
    (folder / CHECKPOINT_FILE).write_bytes(content[:position] if is_cut else content)
    assert read_checkpoint(folder) is None


def test_a_checkpoint_of_other_settings_or_code_is_never_resumed_from(tmp_path):
    write_checkpoint(tmp_path / "meta_train-aaaa", Saved(b"state", 1))
    assert read_checkpoint((tmp_path / "meta_train-aaaa").rename(tmp_path / "meta_train-bbbb")) is None


def test_a_full_disk_leaves_the_previous_checkpoint_intact(tmp_path, caplog):
    checkpoint = Checkpoint(tmp_path)
    checkpoint.content["weights"] = torch.ones(10)
    checkpoint.save()
    checkpoint.content["weights"] = torch.zeros(10**7)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # A write past this size fails half way, as on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
    try:
        checkpoint.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Could not write a checkpoint" in caplog.text
    assert Checkpoint(tmp_path).content["weights"].tolist() == [1] * 10
    assert [path.name for path in tmp_path.iterdir()] == [CHECKPOINT_FILE]


def test_a_deleted_record_costs_no_training(tmp_path, monkeypatch):
    run = long_job("adaptation", tmp_path, "cpu").settings["bank"]
    prepare(run, tmp_path / "work", monkeypatch)
    carry_out(json.dumps(run.job()))
    record, written = run.record.read_text(), (run.folder / "train.npy").stat().st_mtime_ns
    run.record.unlink()
    carry_out(json.dumps(run.job()))
    assert (run.record.read_text(), (run.folder / "train.npy").stat().st_mtime_ns) == (record, written)
    assert json.loads(record)["data"] == ["embeddings"]
