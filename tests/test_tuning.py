"""`tune`: equal numbers of trials, stacked without changing any of them, and chosen on validation tasks alone."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from builders import CPU, sine_setup
from checkouts import TINY_LAVA
from hypothesis import given
from hypothesis import strategies as st
from own_data import built_table, planned, saved, shops, table_source
from torch.testing import assert_close

import metarepro
from metarepro.data.splits import TEST
from metarepro.errors import InputError
from metarepro.progress import Progress
from metarepro.training.keeping import Keeper
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam

METHODS = ["gp", "lava", "lava_head", "cavia", "maml", "ridge"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def on_shops(**config):
    return {"datasets": {"shops": saved(shops(), folds=1)}} | config


def trainings(config):
    cells = planned(config).cells["lava_regression"]
    return {cell.labels["method"]: [one.trained for one in cell.runs[0].candidates] for cell in cells if cell.budget}


@pytest.mark.parametrize(
    ("tune", "count"),
    [
        ("auto", 4),
        ({}, 1),
        ({"lava.rate": ["1e-3", 3e-3, 1e-2]}, 3),
        ({"lava.options.lava.damping": [0.01, 0.1, 1], "lava.width": [8, 16]}, 6),
        ({"lava.options.maml.inner_steps": [1, 2], "lava.context": [2, 4, 8]}, 3),
    ],
)
def test_every_method_gets_the_same_number_of_distinct_trials(tune, count):
    found = trainings(on_shops(tune=tune))
    assert list(found) == METHODS
    for runs in found.values():
        assert len({(run.key, json.dumps(trial)) for run in runs for trial in run.trials or [None]}) == count
    assert {cell.budget.trials for cell in planned(on_shops(tune=tune)).cells["lava_regression"] if cell.budget} == {
        count
    }


def test_built_in_data_is_never_tuned_and_takes_one_methods_rate():
    lava = {"datasets": ["polynomial"], "options": {"cavia": {"rate": "2e-2"}}}
    pending = planned({"lava": lava, "tune": {"lava.rate": [1, 2]}}).work_for(["lava_regression"])
    runs = {run.method: run for run in pending if run.stage == "meta_train"}
    assert not any(run.trials for run in runs.values()) and "gp" not in runs
    assert (runs["cavia"].optimiser, runs["lava"].optimiser) == ({"rate": 0.02}, {"rate": 0.001})


def test_what_a_user_sets_is_kept():
    lava = {"steps": 7, "seeds": 2, "options": {"lava": {"rate": 0.5, "damping": 3}}}
    (run,), *others = trainings(on_shops(lava=lava, lava_regression={"methods": ["lava"]})).values()
    assert not others and (run.steps, run.covers) == (7, (0, 1))
    assert {(trial["optimiser"]["rate"], trial["learner"]["damping"]) for trial in run.trials} == {(0.5, 3)}
    assert len({trial["learner"]["inner_rate"] for trial in run.trials}) > 1


def test_a_large_table_gets_more_steps_unless_they_are_set():
    (small,), entry = trainings(on_shops())["gp"], saved(shops(least=400), folds=1)
    assert trainings({"datasets": {"shops": entry}})["gp"][0].steps == 4 * small.steps
    assert trainings({"datasets": {"shops": entry}, "lava": {"steps": 9}})["lava"][0].steps == 9


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"tune": {"lava.steps": [1, 2]}}, "tune: lava.steps cannot be tuned"),
        ({"tune": {"lava.rate": [1e-3, -1]}}, "tune: lava.rate: Input should be greater than 0"),
        ({"tune": {"lava.options.lava.dampening": [1]}}, "damping"),
        ({"tune": {"lava.width": list(range(1, 12)), "lava.depth": list(range(1, 11))}}, "110 combinations"),
        ({"lava": {"options": {"gp": {"rate": 0}}}}, "lava.options.gp.rate"),
        ({"tasml": {"learners": ["gp"]}}, "'gp' is not available here"),
    ],
)
def test_what_cannot_be_tuned_is_named(config, message):
    with pytest.raises(InputError, match=message):
        planned(on_shops(**config))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lava", {"inner_rate": 0.03, "damping": 2.0}),
        ("maml", {"inner_rate": 0.01}),
        ("ridge", {"penalty": 5.0}),
        ("gp", {}),
    ],
)
def test_a_stacked_trial_trains_as_it_would_alone(name, options):
    def trained(setup, optimiser, trials):
        trainer = meta_trainer(setup, optimiser, 2, 4, CPU)
        ((_, state),) = trainer.train([trainee(trainer, 0, one) for one in trials], 4, (), Progress("", 4))
        return {key: value[-1] for key, value in state.params.items()}

    ours = {"optimiser": {"rate": 0.01, "decay": 3.0}, "learner": options}
    other = {"optimiser": {"rate": 0.001, "decay": 0.0}, "learner": dict.fromkeys(options, 0.1)}
    alone = trained(sine_setup(name, width=8, **options), Adam(0.01, decay=3.0, anneal_over=4), [None])
    assert_close(trained(sine_setup(name, width=8), Adam(0, anneal_over=4), [other, ours]), alone, atol=1e-4, rtol=1e-3)


def test_the_decay_is_adamws():
    weight, adam = torch.ones(3, requires_grad=True), Adam(0.1, decay=0.5)
    theirs, value, moments = torch.optim.AdamW([weight], 0.1, weight_decay=0.5), torch.ones(3), torch.zeros(2, 3)
    for count in range(1, 5):
        weight.grad = torch.tensor([1.0, -2, count])
        theirs.step()
        value, *moments = adam.update(value, weight.grad, *moments, adam.pace(torch.tensor(count)))
    assert_close(value, weight.detach())


@given(st.lists(st.tuples(*[st.integers(1, 30) | st.just(math.nan)] * 2), min_size=1, max_size=12))
def test_the_best_trial_and_step_before_the_stop_are_kept(errors):
    keeper, seen = Keeper({}, trials=2, patience=3), []
    for pair in errors:
        if not keeper.has_stopped(0):
            seen.append(pair)
            for trial, error in enumerate(pair):
                keeper.offer(0, trial, error, {"error": error}, has_diverged=False)
    seen = np.nan_to_num(seen, nan=np.inf)
    if len(seen) < len(errors):
        assert (seen[-3:].min(0) >= seen[:-3].min(0)).all()
    if np.isfinite(seen.min()):
        trial, error, params = keeper.best(0)
        assert error == params["error"] == seen.min() == seen[:, trial].min()


def test_training_stops_early_and_the_saved_model_has_the_chosen_options():
    lava = TINY_LAVA | {"methods": ["ridge"], "seeds": 1, "steps": 20, "rate": 1e-30, "validation_tasks": 20}
    config = on_shops(name="mine", lava=lava, tune={"lava.options.ridge.penalty": [1e6, 0.5, 1e5]})
    model = metarepro.train(config, "shops", "ridge", 5)
    (run,) = trainings(config)["ridge"]
    (folder,) = model.path.parents[2].glob("runs/meta_train-*")
    curves = pd.read_csv(folder / "curves.csv")
    assert model.learner.penalty == 0.5 and curves["step"].max() == 1 + run.validation["patience"]
    assert curves.groupby("trial")["validation"].min().idxmin() == 1


def test_test_tasks_decide_nothing():
    def choices(frame):
        config = {"datasets": {"shops": saved(frame, folds=1)}, "lava": TINY_LAVA | {"methods": ["cavia"], "seeds": 1}}
        table = built_table(config, "lava_regression")
        return table[["chosen", "validation", "baseline"]], table["mean"]["cavia"]

    frame, source = shops(), table_source(saved(shops(), folds=1))
    before = choices(frame)
    frame.loc[np.repeat(source.parts == TEST, source.sizes), "sales"] = 300 * frame["price"]
    after = choices(frame)
    assert before[0].equals(after[0]) and before[1] != after[1]
