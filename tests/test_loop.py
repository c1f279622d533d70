import os
import weakref

import numpy as np
import pytest
import torch
from builders import CPU, at, embedding_store, episodes_setup, needs_compiler, sine_setup
from torch.testing import assert_close

from metarepro.data.tasks.source import POINTS_PER_CHUNK
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.registry import LEARNERS
from metarepro.runs.lava import Fits, LabelNoise, Score, Variance
from metarepro.runs.training import MetaTrain
from metarepro.stages import meta_train
from metarepro.stages.lava import fits, label_noise, score, variance
from metarepro.store.scores import read_scores
from metarepro.training import loop
from metarepro.training.compilation import compiled
from metarepro.training.evaluation import task_scores
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble, initial_params, load_params, save_params


def trainer_for(name, planned_steps=1, clip=None, **options):
    learner, source = assemble(sine_setup(name, width=8, **options), CPU)
    return loop.Trainer(learner, source, Adam(1e-2, clip=clip), [0.25] * 4, CPU, planned_steps)


def final_state(trainer, runs, steps=3):
    return list(trainer.train(runs, steps, (), Progress("test", steps * len(runs))))[-1][1]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_stacked_run_trains_as_it_would_alone_even_beside_one_that_diverges(name):
    trainer = trainer_for(name, clip=0.1)
    healthy, broken = trainee(trainer, 0), trainee(trainer, 1)
    broken.start["hidden0.weight"] *= 1e30
    stacked, alone = final_state(trainer, [broken, healthy]), final_state(trainer, [healthy])
    assert stacked.diverged.tolist() == [True, False]
    assert_close(
        {k: v[1] for k, v in stacked.mean.items()}, {k: v[0] for k, v in alone.mean.items()}, atol=1e-5, rtol=1e-3
    )
    assert any((alone.params[key][0] != healthy.start[key]).any() for key in healthy.start)


def test_every_seed_block_and_step_draws_other_tasks_and_noise():
    trainer = trainer_for("metamix")
    runs = [trainee(trainer, seed) for seed in (0, 1)]
    blocks = [trainer.draw_block(runs, range(first, first + loop.BLOCK)) for first in (0, loop.BLOCK)]
    for drawn in zip(*blocks, strict=True):
        batches = torch.cat([tensor[: loop.BLOCK] for tensor in drawn]).flatten(0, 1).flatten(1)
        assert len(batches.unique(dim=0)) == 4 * loop.BLOCK
    assert_close(trainer.draw_block(runs, range(loop.BLOCK)), blocks[0])


def test_a_short_run_is_the_start_of_a_long_one():
    trainer = trainer_for("cavia")
    _, paused = next(trainer.train([trainee(trainer, 0)], 150, {3}, Progress("test", 150)))
    assert_close(paused.params, final_state(trainer, [trainee(trainer, 0)]).params, rtol=0, atol=0)


@needs_compiler
def test_a_step_compiles_where_torch_is_in_a_folder_with_a_space_and_a_quote(tmp_path, monkeypatch):
    from torch.utils import cpp_extension

    (folder := tmp_path / "the lab's files").symlink_to(cpp_extension.TORCH_LIB_PATH)
    monkeypatch.setattr(cpp_extension, "TORCH_LIB_PATH", str(folder))
    before, total = os.environ.get("LIBRARY_PATH"), torch.ones(3)

    def add_squares(total, x):
        total.copy_(total + x.square())

    compiled(add_squares, [total, torch.zeros(3)])(total, torch.arange(3.0))
    assert total.tolist() == [1, 2, 5] and os.environ.get("LIBRARY_PATH") == before


@needs_compiler
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_large_products_give_torchs_numbers_in_any_layout_and_let_a_run_diverge():
    def multiply(flat, stacked, left, right):
        flat.copy_(left[0].mT @ right)
        stacked.copy_(torch.bmm(left, right.mT.expand(2, -1, -1)))

    generator = torch.Generator().manual_seed(0)
    left, right = torch.randn(2, 256, 256, generator=generator), torch.randn(256, 256, generator=generator)
    left[1, 0] = 3e38
    ours, theirs = ([torch.zeros_like(right), torch.zeros_like(left), left, right] for _ in range(2))
    step = compiled(multiply, ours)
    with torch.profiler.profile() as profile:
        step(*ours)
    multiply(*theirs)
    assert sum(event.name == "metarepro::large_product" for event in profile.events()) == 2
    assert_close([ours[0], ours[1][:, 1:]], [theirs[0], theirs[1][:, 1:]], rtol=0, atol=1e-3)
    assert not ours[1][1, 0].isfinite().all()


def test_without_a_compiler_a_long_run_trains_eagerly(monkeypatch, caplog):
    monkeypatch.setenv("CXX", "no-such-compiler")
    long, short = trainer_for("lava", planned_steps=10**6), trainer_for("lava")
    assert_close(*(final_state(trainer, [trainee(trainer, 0)]).params for trainer in (long, short)), rtol=0, atol=0)
    assert "No C++ compiler" in caplog.text


def test_evaluation_keeps_no_graph_and_a_bounded_number_of_points():
    learner, source = assemble(sine_setup("maml", width=8), CPU)
    params = {key: value.requires_grad_() for key, value in initial_params(learner, 0).items()}
    seen, exact_score = [], source.score

    def watched(prediction, y):
        assert not prediction.requires_grad and y.numel() <= POINTS_PER_CHUNK
        assert all(earlier() is None for earlier in seen)
        seen.append(weakref.ref(prediction))
        return exact_score(prediction, y)

    source.score = watched
    assert task_scores(learner, params, source, source.sample(stream(0), 500, "test"), CPU).shape == (500,)
    assert len(seen) > 5


def training(setup, folder, **changes):
    settings = {"optimiser": {"rate": 1e-3}, "batch": 2, "steps": 1, "validation": None} | changes
    return at(MetaTrain(setup=setup, **settings), folder)


def test_validation_keeps_the_best_step(tmp_path, caplog):
    caplog.set_level("INFO", "metarepro")
    setup, validation = episodes_setup(embedding_store(tmp_path)), {"every": 5, "tasks": 30}
    meta_train.meta_train(training(setup, tmp_path, optimiser={"rate": 0.03}, steps=60, validation=validation))
    logged = [float(line.split()[-1]) for line in caplog.messages if "validation accuracy" in line]
    learner, source = assemble(setup, CPU)
    kept = task_scores(
        learner, load_params(tmp_path, 0, CPU), source, source.sample(stream("validation"), 30, "val"), CPU
    )
    assert len(logged) == 12 and logged[-1] < max(logged) == pytest.approx(kept.mean(), abs=0.01)


def test_a_seed_that_is_nan_or_has_blown_up_is_scored_as_nan(tmp_path):
    setup = sine_setup("cavia", width=8)
    params = initial_params(assemble(setup, CPU)[0], 0)
    for seed, shift in enumerate([0, np.nan, 1e3]):
        save_params(tmp_path, seed, params | {"head.bias": params["head.bias"] + shift})
    trained = training(setup, tmp_path, covers=(0, 1, 2))
    score.score(at(Score(trained=trained, covers=trained.covers, tasks=20, split="test"), tmp_path))
    rows = read_scores(tmp_path)
    assert {(row["seed"], row["value"] == "nan") for row in rows} == {("0", False), ("1", True), ("2", True)}


def test_nan_predictions_give_no_accuracy(tmp_path):
    _, source = assemble(episodes_setup(embedding_store(tmp_path)), CPU)
    labels = torch.eye(5).expand(2, 5, 5)
    accuracy = source.score(labels * torch.tensor([1, torch.nan])[:, None, None], labels)
    assert accuracy[0] == 100 and accuracy[1].isnan()


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_trains_on_bfloat16_embeddings(tmp_path, name):
    setup = episodes_setup(embedding_store(tmp_path)) | {"learner": LEARNERS[name]}
    setup["model"] = setup["model"].with_options(context=6)
    trainer = loop.Trainer(*assemble(setup, CPU, torch.bfloat16), Adam(1e-3), [0.5] * 2, CPU, 1)
    state = final_state(trainer, [trainee(trainer, 0)], steps=2)
    assert not state.diverged and state.mean["first"].abs().sum() > 0


def measured(stage, folder, name, **settings):
    setup = sine_setup(name, width=8)
    save_params(folder, 0, initial_params(assemble(setup, CPU)[0], 0))
    run, function = {
        fits: (Fits, fits.fits),
        label_noise: (LabelNoise, label_noise.label_noise),
        variance: (Variance, variance.variance),
    }[stage]
    function(at(run(trained=training(setup, folder), **settings), folder))
    return {row["metric"]: float(row["value"]) for row in read_scores(folder)}


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_can_be_measured_for_the_sine_figures(tmp_path, name):
    values = measured(variance, tmp_path, name, tasks=3, resamples=4)
    values |= measured(label_noise, tmp_path, name, support=[100], deviation=3, tasks=4)
    values |= measured(fits, tmp_path, name, examples=1)
    assert len(values) == 9 and np.isfinite(list(values.values())).all()
    assert (values["variance"] > 0) == (values["mse_increase"] != 0) == (name != "no_adaptation")


def test_a_gradient_step_is_unbiased_and_lava_is_not(tmp_path):
    bias = {
        name: measured(variance, tmp_path, name, tasks=5, resamples=8)["squared_bias"] for name in ("cavia", "lava")
    }
    assert bias["cavia"] < 1e-11 and bias["lava"] > 1000 * bias["cavia"]
