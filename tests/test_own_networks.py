"""A user's `nn.Module` under every learner, as a backbone, in a model file and in a loop of their own."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import own_networks
import pytest
import torch
import yaml
from builders import CPU, ROOT, image_store, images_setup, sine_setup
from checkouts import TINY_IMAGES, TINY_LAVA, TINY_TASML
from hypothesis import given
from hypothesis import strategies as st
from own_data import SHOPS, built_table, planned, shops, write_birds
from safetensors.torch import save_file
from torch import nn
from torch.testing import assert_close

import metarepro
from metarepro.component import Component
from metarepro.data.stores.labelled import LabelledSet, unit_length
from metarepro.errors import InputError
from metarepro.evidence.leads import differences, lead, scores_of
from metarepro.learners.own_loop import MetaLearner
from metarepro.networks.model import FIXED, training_mode
from metarepro.networks.own_model import CONTEXT_GAIN, OF_BATCH, OwnModel
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.registry import LEARNERS, OWN_MODEL, PROTONET
from metarepro.reporting.table_files import with_scores
from metarepro.store.index import Store
from metarepro.tensors import Points
from metarepro.training.evaluation import task_scores
from metarepro.training.loop import Trainer
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble, initial_params

PLUGIN = own_networks.__file__
PAGE = (ROOT / "docs/extending.md").read_text()


def on_sine(method, network, **options):
    own = OWN_MODEL.with_options(network=Component("own_networks", network, options), context=2)
    return sine_setup(method) | {"model": own}


def trained(setup, steps=2, seeds=1, rate=1e-2):
    trainer = Trainer(*assemble(setup, CPU), Adam(rate), [0.25] * 4, CPU, 1)
    runs = [trainee(trainer, seed) for seed in range(seeds)]
    ((_, state),) = trainer.train(runs, steps, (), Progress("test", steps * seeds))
    assert not state.diverged.any()
    return trainer, runs[0].start, {name: value[0] for name, value in state.params.items()}


def assert_a_prediction_stands_alone(trainer, params):
    """Of other queries, of other tasks, and of chance."""
    learner, source = trainer.learner, trainer.source
    support, query = source.build(torch.from_numpy(source.sample(stream(0), 2, "test")))
    together = learner.predict(learner.adapt(params, support), query.x)
    alone = learner.predict(learner.adapt(params, Points(support.x[1:], support.y[1:])), query.x[1:, 2:3])
    assert_close(alone, together[1:, 2:3], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("method", LEARNERS)
def test_every_learner_trains_a_module_with_batch_norm_and_dropout(method):
    trainer, start, params = trained(on_sine(method, "dropping"))
    assert not params["module.0.weight"].equal(start["module.0.weight"]) and not params[OF_BATCH].equal(start[OF_BATCH])
    assert_a_prediction_stands_alone(trainer, params)


@pytest.mark.parametrize("method", [name for name in [*LEARNERS, "protonet"] if name != "lava_head"])
def test_every_learner_trains_an_image_module(tmp_path, method):
    setup = images_setup(image_store(tmp_path, side=8), "maml")
    setup["learner"] = LEARNERS.get(method, Component(PROTONET.module, PROTONET.factory, {"part": "head"}))
    setup["model"] = setup["model"].with_options(network=Component("own_networks", "tiny_images"))
    trainer, start, params = trained(setup, steps=1)
    assert not params["module.0.weight"].equal(start["module.0.weight"])
    assert_a_prediction_stands_alone(trainer, params)


@pytest.mark.parametrize("method", ["maml", "lava", "ridge"])
@pytest.mark.parametrize(("network", "options"), [("Assorted", {"width": 4}), ("Recurrent", {})])
def test_other_kinds_of_layer_train_and_what_is_frozen_stays(method, network, options):
    trainer, start, params = trained(on_sine(method, network, **options), seeds=2)
    assert all(params[name].equal(start[name]) == name.startswith(FIXED) for name in params if "bias" not in name)
    assert_a_prediction_stands_alone(trainer, params)
    if network == "Assorted":
        assert not start["fixed.waves"].equal(initial_params(trainer.learner, 1)["fixed.waves"])
        assert_close(start, initial_params(trainer.learner, 0))


@cache
def assorted():
    return OwnModel(lambda: own_networks.Assorted(2, 3, 4), (2,), 0, "assorted")


@given(tasks=st.integers(1, 3), points=st.integers(1, 4), own=st.booleans(), seed=st.integers(0, 99))
def test_each_task_gets_what_the_module_gives_with_its_weights(tasks, points, own, seed):
    model = assorted()
    modules = [model.module.built(seed + task * own).eval() for task in range(tasks)]
    each = [model.module.params_of(module) for module in modules]
    params = {name: torch.stack([one[name] for one in each]) for name in each[0]} if own else each[0]
    x = torch.randn(tasks, points, 2, generator=torch.Generator().manual_seed(seed))
    wanted = torch.stack([module(rows) for module, rows in zip(modules, x, strict=True)])
    assert_close(model(params, x), wanted)
    assert_close(model.features(params, x) @ params["head.weight"] + params["head.bias"], wanted)


def test_batch_norm_is_torchs_in_training_and_in_testing():
    torch.manual_seed(0)
    module = own_networks.normalised(2, 1)
    learner = MetaLearner("no_adaptation", module, inputs=2)
    for _ in range(3):
        x, y = 3 + 2 * torch.randn(4, 500, 2), torch.randn(4, 500, 1)
        wanted = (module(x.flatten(0, 1)).view_as(y) - y)[:, 5:].square().mean()
        assert_close(learner.loss(x[:, :5], y[:, :5], x[:, 5:], y[:, 5:]), wanted)
    # Torch's running variance divides by n − 1.
    assert_close(learner(x[:, :5], y[:, :5], x)[0], module.eval()(x[0]), atol=1e-3, rtol=1e-3)


def test_batch_norm_undoes_a_tasks_own_scale_and_shift_of_the_layer_below():
    trainer, _, params = trained(on_sine("maml", "normalised"), steps=5)
    model, x = trainer.learner.model, torch.linspace(-5, 5, 9).view(1, 9, 1)
    own = {"module.0.weight": 3 * params["module.0.weight"][None], "module.0.bias": 5 + params["module.0.bias"][None]}
    same = {name: params[name][None] for name in own}
    assert_close(model(params | own, x), model(params | same, x), atol=0.02, rtol=0.02)


def test_batch_norm_does_not_cancel_the_context():
    trainer, _, params = trained(on_sine("cavia", "normalised"))
    tasks = trainer.source.build(torch.from_numpy(trainer.source.sample(stream(0), 3, "test")))
    with trainer.learner.model.in_training(params, tasks) as own:
        assert trainer.learner.gradient(own, tasks.support)["context"].abs().min() > 1e-3


def test_dropout_acts_in_training_alone():
    learner, _ = assemble(on_sine("maml", "dropping"), CPU)
    params, x = initial_params(learner, 0), torch.ones(2, 50, 1)
    params = {name: value.expand(2, -1, -1) if name.startswith("head") else value for name, value in params.items()}
    with training_mode(True):
        dropped = learner.model(params, x)
    assert not dropped[0].equal(dropped[1]) and dropped[0].std() > 0.01 > learner.model(params, x).std() * 1e4


def test_a_context_gains_where_the_module_damps_it():
    def gain(depth):
        def make():
            return nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.ReLU()) for _ in range(depth)), nn.Linear(8, 1))

        return OwnModel(make, (6,), 2, "deep").init(torch.Generator().manual_seed(0))[CONTEXT_GAIN]

    assert gain(0) == 1 < gain(2) < gain(4) == 10


@pytest.mark.parametrize(
    ("method", "network", "message"),
    [
        ("metamix", "positive", "metamix and lava_head need a network that ends in a linear layer .* positive"),
        ("lava_head", "positive", "metamix and lava_head need"),
        ("boil", "linear", "the part 'body', in which this network has no weights"),
        ("ridge", "linear", "needs features"),
        ("maml", "mixing", "In the network mixing, one row's output depends on other rows"),
        ("maml", "spectral", "spectral changes '0.weight_u'"),
        ("maml", "too_wide", "too_wide should have 1 outputs, but has 2"),
        ("lava", "without_context", r"without_context fails on an input of shape \(3, 3\)"),
        ("maml", "forgotten", "forgotten should be a torch.nn.Module, but is None"),
    ],
)
def test_what_cannot_work_is_refused_by_name(method, network, message):
    with pytest.raises(InputError, match=message):
        trained(on_sine(method, network))


def test_what_follows_the_head_is_applied():
    trainer, _, params = trained(on_sine("anil", "positive"))
    assert (trainer.learner.model(params | {"head.bias": torch.full((1, 1), -9.0)}, torch.ones(1, 3, 1)) > 0).all()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"name": "mine", "plugins": [PLUGIN]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lava": {"network": "plane"}}, "lava.network: 'plane' is not available here. Did you mean 'plain'"),
        ({"lava_images": {"network": "mlp"}}, "lava_images.network: 'mlp' is not available"),
        ({"features": {"backbone": "smal"}}, "Did you mean 'small'"),
        ({"features": {"backbone": "a/b", "weights": "w.pt"}}, "features.weights: .* has its own"),
    ],
)
def test_a_wrong_name_stops_the_plan(here, changes, message):
    with pytest.raises(InputError, match=message):
        planned(here | changes)


def test_a_network_is_in_the_key_and_compile_is_not(here):
    def training(**changes):
        lava = {"datasets": ["sine"], "methods": ["lava"], "shots": [5]} | changes.pop("lava", {})
        return planned(here | changes | {"lava": lava}).cells["lava_sine"][0].runs[0].trained

    own = training(lava={"network": "plain"})
    assert own.key == training(lava={"network": "plain", "width": 7}).key != training(lava={"network": "dropping"}).key
    assert "own_networks" in own.code.edits
    plain = training(lava={"network": "plain"}, compile=False)
    assert plain.key == own.key and own.compile and not plain.compile


def test_a_saved_regression_model_loads_with_its_plugin_and_predicts_as_it_was_scored(here):
    lava = TINY_LAVA | {"datasets": ["sine"], "methods": ["maml"], "network": "dropping"}
    path = metarepro.train(here | {"lava": lava}, "sine", "maml", 5).path
    with pytest.raises(InputError, match="needs the network own_networks.dropping.*pass its file"):
        metarepro.load(path)
    model, (learner, source) = metarepro.load(path, plugins=PLUGIN), assemble(on_sine("maml", "dropping"), CPU)
    (points,) = recipes = source.sample(stream(0), 1, "test")
    error = np.square(model.adapt(*points[:10].T).predict(points[10:, 0]) - points[10:, 1]).mean()
    assert error == pytest.approx(task_scores(learner, model.params, source, recipes, CPU)[0], rel=1e-4)


def test_a_module_is_tuned_on_a_table_and_gives_a_prior(here):
    shops(tasks=6).to_csv("shops.csv")
    lava = TINY_LAVA | {"methods": ["gp"], "network": "normalised", "seeds": 1, "steps": 2}
    config = here | {"datasets": {"shops": SHOPS | {"order": "random", "folds": 1}}, "lava": lava}
    model, rows = metarepro.train(config, "shops", "gp", 5), shops(tasks=1)
    assert model.setup["model"].options["network"].factory == "normalised"
    prior, adapted = (model.adapt(rows[:size], rows[:size]).predict(rows) for size in (0, 5))
    assert np.isfinite(prior).all(axis=None) and not np.allclose(prior, adapted)


def on_birds(here, **features):
    if not Path("birds").exists():
        write_birds(Path("birds"), classes=10, images=2)
    config = here | {"datasets": {"birds": {"kind": "images", "path": "birds", "image_size": 12}}}
    config |= {"features": {"backbone": "tiny_images", "epochs": 2} | features}
    config |= {"tasml": TINY_TASML | {"ways": 2, "queries": 1}}
    model = metarepro.train(config, "birds", "raw", 1)
    Store().locate([run := planned(config).models[model.path].predictors[0].features])
    Store().locate([run.images])
    return model, LabelledSet(run.images.folder).x, LabelledSet(run.folder).x


def test_a_module_is_trained_as_a_backbone_and_saved_with_the_model(here):
    model, images, embeddings = on_birds(here)
    with torch.no_grad():
        np.testing.assert_allclose(model.inputs.encode(images[:3], "x"), embeddings[:3], atol=1e-5)
    assert embeddings.shape[1] == 16
    with pytest.raises(InputError, match="needs the network own_networks.tiny_images"):
        metarepro.load(model.path)


def test_a_backbone_is_frozen_at_the_weights_given(here):
    for file, save in [("w.pt", torch.save), ("w.safetensors", save_file)]:
        module = own_networks.tiny_images(3, 0).eval()
        module[1].running_mean.normal_(0, 0.1)
        save(module.state_dict() | {"classifier.weight": torch.ones(2)}, file)
        _, images, embeddings = on_birds(here, weights=file)
        wanted = module((torch.tensor(images).permute(0, 3, 1, 2).contiguous() - 128.0) / 64).detach()
        np.testing.assert_allclose(embeddings, unit_length(wanted.numpy()), atol=1e-5)
    for content, message in [
        ({"state_dict": module.state_dict()}, "w.pt lacks '0.weight'.* It has 'state_dict'"),
        (module.state_dict() | {"0.bias": torch.ones(9)}, "w.pt does not fit the backbone tiny_images"),
        (module, "w.pt should hold tensors by name"),
    ]:
        torch.save(content, "w.pt")
        with pytest.raises(InputError, match=message):
            on_birds(here, weights="w.pt")


def documented(language, word):
    return next(block for block in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) if word in block)


def test_the_documented_resnet_and_method_share_a_paired_table_with_lava_and_maml(here):
    example, config = documented("python", "resnet12"), yaml.safe_load(documented("yaml", "resnet12"))
    assert len(example.splitlines()) < 60
    # The same twelve layers, narrow enough for a test.
    Path("my_resnet.py").write_text(example.replace("[64, 160, 320, 640]", "[2, 2, 4, 8]"))
    config["datasets"] = {"birds": {"kind": "images", "path": "birds", "image_size": 12}}
    write_birds(Path("birds"), classes=20, images=3)
    config["lava_images"] |= TINY_IMAGES | {"datasets": ["birds"], "ways": 2, "batch": 1, "test_tasks": 8}
    config["tasml"] = {"datasets": []}
    assert built_table(config, "lava_images")["note"].str.contains("The network is resnet12").all()
    own, *rivals = (row for _, row in with_scores(Path("summary.csv")).iterrows())
    assert [row["method"] for row in (own, *rivals)] == ["proto_head", "lava", "maml"]
    for rival in rivals:
        assert len(differences(scores_of(own), scores_of(rival)).dropna()) == 8 and np.isfinite(lead(own, rival)).all()
    runs = [cell.runs[0].trained for cell in planned(config).cells["lava_images"]]
    Store().locate(runs[0].inputs)
    learners = [assemble(run.setup | {"source": runs[0].setup["source"]}, CPU)[0] for run in runs]
    bodies = [{k: v for k, v in initial_params(one, 0).items() if k.startswith("module.")} for one in learners]
    assert_close(bodies[1:], bodies[:1] * 2, rtol=0, atol=0)
    assert sum(name.endswith(".0.weight") and "residual" in name for name in bodies[0]) == 12
    path = metarepro.train(config, "birds", "resnet12_proto_head", 1).path
    images = [Path("birds", name, "00.png") for name in sorted(entry.name for entry in Path("birds").iterdir())[:2]]
    assert metarepro.load(path, plugins=["my_resnet.py"]).adapt(images, ["a", "b"]).predict(images).tolist() == [
        "a",
        "b",
    ]


def test_the_documented_loop_learns():
    torch.manual_seed(0)
    exec(example := documented("python", "MetaLearner"), names := {})
    assert len(example.splitlines()) <= 15
    # Ignoring the support gives 2.
    assert (names["predicted"] - names["y"][:, 5:]).square().mean() < 0.2


@pytest.mark.parametrize("method", ["maml", "lava", "ridge", "vfml", "platipus"])
def test_ones_own_loop_takes_the_steps_that_the_workflows_does(method):
    context = 2 * (LEARNERS[method].options.get("part") == "context")
    torch.manual_seed(0)
    own = MetaLearner(method, own_networks.plain(1 + context, 1), inputs=1, context=context)
    start = {name: value.detach().clone() for name, value in own.params().items()}
    trainer = Trainer(own.learner, assemble(sine_setup(method), CPU)[1], Adam(1e-3), [0.5] * 2, CPU, 1)
    run = trainee(trainer, 0)._replace(start=start)
    recipes, noise = trainer.draw_block([run], range(100))
    optimiser = torch.optim.Adam(own.parameters(), 1e-3)
    for step in range(3):
        optimiser.zero_grad()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch, "randn", lambda *shape, step=step: noise[step, 0])
            own.loss(*sum(trainer.source.build(recipes[step, 0]), ())).backward()
        optimiser.step()
    ((_, state),) = trainer.train([run], 3, (), Progress("test", 3))
    ours = dict(own.named_parameters())
    assert_close(ours, {name: state.params[name.replace("/", ".")][0] for name in ours}, atol=1e-4, rtol=0)


def test_ones_own_loop_takes_images():
    module = nn.Sequential(own_networks.tiny_images(3, 0), nn.Linear(16, 2))
    maml = MetaLearner("maml", module, inputs=(3, 8, 8), loss="cross_entropy", inner_steps=2)
    x, y = torch.randn(3, 2, 3, 8, 8), torch.eye(2).expand(3, 2, 2)
    maml.loss(x, y, x, y).backward()
    assert all(value.grad is not None for value in maml.parameters()) and maml(x, y, x).shape == (3, 2, 2)
    with pytest.raises(InputError, match="lava adapts the part 'context'"):
        MetaLearner("lava", module, inputs=(3, 8, 8))
