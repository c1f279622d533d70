"""Long jobs are killed, run again, and must end with the uninterrupted run's bytes."""

import json
import os
import pickle
import resource
import signal
import subprocess
import sys
import time

import pytest
import torch
from builders import embedding_store, episodes_setup, sine_setup
from hypothesis import given
from hypothesis import strategies as st

from metarepro.data.catalogue import built_in_sets
from metarepro.jobs.making import finish
from metarepro.planning.plan import in_order, makers
from metarepro.runs.data import Prepare
from metarepro.runs.features import TrainBackbone
from metarepro.runs.tasml import Adapt, Adaptation, Conditioning, DrawBank, Objective
from metarepro.runs.training import MetaTrain, Pretrain
from metarepro.store.checkpoint_file import CHECKPOINT_FILE, Saved, read_checkpoint, write_checkpoint
from metarepro.store.identity import identify
from metarepro.store.index import Store
from metarepro.training.checkpoints import Checkpoint

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


JOB = "import pickle, sys; from metarepro.jobs import runner\n"
JOB += "runner.log.setLevel('INFO'); sys.exit(runner.failure_of(pickle.load(open('run.pickle', 'rb')), None, ''))"


def long_job(kind, data, device):
    """A second or two of work. A GPU needs more steps for that."""
    longer = 1 if device == "cpu" else 5
    if kind == "backbone":
        images = Prepare(reader=built_in_sets()["glyphs"][1].with_options(split_seed=0))
        settings = {"images": images, "width": 4, "flip": True, "train_on_validation": True, "seed": 0}
        return TrainBackbone(**settings, epochs=4 * longer, device=device)
    training = {"optimiser": {"rate": 1e-2}, "batch": 2, "steps": 230 * longer, "device": device}
    if kind == "meta-training":
        return MetaTrain(**training, setup=sine_setup("metamix", 8), covers=(0, 1), stack=2, validation=None)
    (data / "store").mkdir()
    setup = episodes_setup(identify(embedding_store(data / "store")))
    if kind == "pretraining":
        return Pretrain(**training, setup=setup, validation={"every": 7, "tasks": 5})
    objective = Objective(top_m=10, beta=(1, 1), batch=2, optimiser={"rate": 1e-2}, steps=25 * longer**2)
    bank = DrawBank(source=setup["source"], size=30, seed=0)
    conditioning = Conditioning(objective=objective, bank=bank, weights=None, weighted=False, stack=1)
    adaptation = Adaptation(setup=setup, start=None, seed=0, conditioning=conditioning)
    return Adapt(adaptation=adaptation, split="test", covers=tuple(range(12)), planned=12, device=device)


def prepare(wanted, folder, monkeypatch):
    """The work that makes `wanted`, with all that it needs finished."""
    folder.mkdir()
    monkeypatch.chdir(folder)
    pending = Store().locate([wanted])
    *earlier, run = in_order(makers([wanted], pending), pending)
    for needed in earlier:
        finish(needed)
    (folder / "run.pickle").write_bytes(pickle.dumps(run))
    return run


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outputs(run):
    return {path.name: path.read_bytes() for path in run.folder.glob("[!.]*") if path.name != "run.json"}


def interrupt(run, how, seconds_between):
    """Starts the job, and signals it once it has written one more checkpoint."""
    path = run.folder / CHECKPOINT_FILE
    before = path.exists() and path.read_bytes()
    command = [sys.executable, "-c", JOB]
    with subprocess.Popen(command, env=os.environ | {"METAREPRO_CHECKPOINT_SECONDS": str(seconds_between)}) as job:
        while not (path.exists() and path.read_bytes() != before):
            assert job.poll() is None, "the job ended before it could be interrupted"
            time.sleep(0.005)
        job.send_signal(how)
    assert not run.record_path.exists()
    return job.returncode


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["backbone", "pretraining", "adaptation", "meta-training"])
def test_a_job_killed_twice_ends_as_if_it_never_was(tmp_path, monkeypatch, caplog, kind, device):
    caplog.set_level("INFO", "metarepro")
    run = long_job(kind, tmp_path, device)
    run = prepare(run, tmp_path / "whole", monkeypatch)
    finish(run)
    wanted = outputs(run)

    run = prepare(run, tmp_path / "killed", monkeypatch)
    assert interrupt(run, signal.SIGKILL, 0.2) == -signal.SIGKILL
    assert interrupt(run, signal.SIGTERM, 0.1) == 128 + signal.SIGTERM
    assert "stopped by SIGTERM" in (tmp_path / f"killed/results/logs/{run.name}.log").read_text()
    earlier_seconds = read_checkpoint(run.folder).seconds
    finish(run)
    assert "resuming from a checkpoint" in caplog.text
    assert wanted and outputs(run) == wanted
    record = json.loads(run.record_path.read_text())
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
    run = long_job("adaptation", tmp_path, "cpu").adaptation.conditioning.bank
    run = prepare(run, tmp_path / "work", monkeypatch)
    finish(run)
    record, written = run.record_path.read_text(), (run.folder / "train.npy").stat().st_mtime_ns
    run.record_path.unlink()
    finish(run)
    assert (run.record_path.read_text(), (run.folder / "train.npy").stat().st_mtime_ns) == (record, written)
    assert json.loads(record)["data"] == [identify(tmp_path / "store").checksum]
