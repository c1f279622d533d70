"""Steps that cannot be stacked or compiled still train, and repeat exactly."""

import random

import numpy as np
import pytest
import torch
from builders import CPU, at, image_store, images_setup, needs_compiler, sine_setup
from torch.testing import assert_close

from metarepro.component import Component
from metarepro.networks.seeding import random_state
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.registry import LEARNERS, OWN_MODEL
from metarepro.runs.lava import Fits, Variance
from metarepro.runs.training import MetaTrain
from metarepro.stages.lava.fits import fits
from metarepro.stages.lava.variance import variance
from metarepro.stages.meta_train import meta_train
from metarepro.store.scores import read_scores
from metarepro.training import loop
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.evaluation import task_scores
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble


def setup_of(name):
    """A learner or a network of tests/own_networks.py."""
    setup, own = sine_setup("cavia", width=8), Component("own_networks", name)
    return setup | (
        {"learner": own.with_options(part="context")}
        if name.istitle()
        else {"model": OWN_MODEL.with_options(network=own, context=2)}
    )


def trainer_of(setup, planned_steps=10**6, **more):
    return loop.Trainer(*assemble(setup, CPU), Adam(1e-2), [0.25] * 4, CPU, planned_steps, **more)


def trained(trainer, seeds=(0, 1, 2), steps=4, checkpoint=None, runs=None):
    runs = runs or [trainee(trainer, seed) for seed in seeds]
    return list(trainer.train(runs, steps, (), Progress("test", 10**9), checkpoint))[-1][1]


def disturb_generators():
    torch.rand(1), np.random.rand(), random.random()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Reading", ".item())"),
        ("Masking", "own_networks.py, line"),
        ("Sampling", "draws random numbers"),
        ("Gambling", "draws random numbers"),
        ("dropping", "draws random numbers"),
    ],
)
def test_it_says_why_and_a_seed_trains_the_same_alone_beside_others_and_resumed(name, reason, tmp_path, caplog):
    before = random_state()
    whole = trained(trainer_of(setup_of(name)))
    assert random_state() == before
    (warning,) = caplog.messages
    assert reason in warning and "times as long" in warning and whole.steps.tolist() == [4] * 3
    disturb_generators()
    alone = trained(trainer_of(setup_of(name)), seeds=[1])
    assert_close({k: v[1:2] for k, v in whole.params.items()}, alone.params, rtol=0, atol=0)

    trainer, checkpoint = trainer_of(setup_of(name)), Checkpoint(tmp_path)
    checkpoint.is_terminated = True
    with pytest.raises(SystemExit):
        trained(trainer, checkpoint=checkpoint)
    disturb_generators()
    assert (checkpoint := Checkpoint(tmp_path)).content["loop"][0] == 1
    assert_close(trained(trainer_of(setup_of(name)), checkpoint=checkpoint), whole, rtol=0, atol=0)


def test_every_seed_and_step_draws_other_numbers():
    trainer, drawn = trainer_of(setup_of("Sampling")), []
    trainer.learner.scaled = lambda slope: drawn.append(torch.rand(()).item()) or slope
    trained(trainer)
    assert len(set(drawn[-12:])) == 12


def test_a_learner_that_counts_its_calls_is_not_frozen_by_compiling(caplog):
    trained(trainer := trainer_of(setup_of("Counting")))
    assert trainer.learner.calls > 12 and "changes the learner's attributes" in caplog.text


def test_a_mistake_is_raised_and_not_blamed_on_stacking(caplog):
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        trained(trainer_of(setup_of("Mistaken")))
    assert not caplog.messages


def test_a_seed_that_diverges_does_not_stop_a_learner_with_distributions():
    trainer = trainer_of(setup_of("Sampling"))
    runs = [trainee(trainer, seed) for seed in range(2)]
    runs[0].start["head.bias"] += 1e20
    state = trained(trainer, runs=runs)
    assert state.diverged.tolist() == [True, False]
    broken = {name: value[0] * torch.nan for name, value in state.params.items()}
    assert np.isnan(
        task_scores(trainer.learner, broken, trainer.source, trainer.source.sample(stream(0), 2, "val"), CPU)
    ).all()


@pytest.mark.parametrize("name", ["Reading", "Sampling"])
def test_it_is_validated_and_measured_the_same_each_time(name, tmp_path):
    def results(folder):
        disturb_generators()
        settings = {"optimiser": {"rate": 1e-2}, "batch": 2, "steps": 2, "validation": {"every": 1, "tasks": 3}}
        meta_train(training := at(MetaTrain(setup=setup_of(name), **settings), folder))
        variance(at(Variance(trained=training, tasks=2, resamples=3), folder / "variance"))
        fits(at(Fits(trained=training, examples=1), folder / "fits"))
        return read_scores(folder / "variance"), read_scores(folder / "fits"), (folder / "validation.json").read_text()

    first = results(tmp_path / "first")
    assert first == results(tmp_path / "second") and all(0 < float(row["value"]) < np.inf for row in first[0])


@pytest.mark.parametrize("name", [*LEARNERS, "normalised", "conv4"])
def test_built_in_steps_and_batch_norm_are_pure(name, tmp_path):
    setup = sine_setup(name, width=8) if name in LEARNERS else setup_of(name)
    trainer = trainer_of(images_setup(image_store(tmp_path), "maml") if name == "conv4" else setup, planned_steps=1)
    trained(trainer, seeds=[0], steps=1)
    assert trainer.compile


def test_compile_false_calls_the_learner_for_each_seed_and_step_and_changes_only_rounding(caplog):
    plain, seen = trainer_of(sine_setup("cavia", width=8), compile=False), []
    adapt = plain.learner.adapt
    plain.learner.adapt = lambda params, support: seen.append(support.x.sum().item()) or adapt(params, support)
    assert_close(trained(plain), trained(trainer_of(sine_setup("cavia", width=8), 1)), rtol=1e-3, atol=1e-4)
    assert len(seen) == 12 and not caplog.messages


@needs_compiler
@pytest.mark.parametrize("when", ["compiling", "first called"])
def test_a_failure_to_compile_costs_only_speed(monkeypatch, caplog, when):
    def fail(*arguments):
        if when == "first called":
            arguments[0].zero_()
        raise RuntimeError("g++: error: unrecognized command line option '-std=c++20'")

    monkeypatch.setattr("torch._inductor.compile", fail if when == "compiling" else lambda *_: fail)
    long, short = (trained(trainer_of(sine_setup("cavia", width=8), steps)) for steps in (10**6, 1))
    assert_close(long, short, rtol=0, atol=0)
    assert "could not be compiled" in caplog.text and "-std=c++20" in caplog.text
