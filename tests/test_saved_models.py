"""Saved models: they predict what the workflow scored, in the user's terms, and loading one runs nothing."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from builders import CPU, ON_NUMBERS, ROOT
from checkouts import TINY_LAVA, TINY_TASML
from own_data import SHOPS, faces, planned, shops, table_source, write_birds
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from servers import beijing_archive

import metarepro
from metarepro.component import Component
from metarepro.data.stores.labelled import LabelledSet
from metarepro.errors import InputError
from metarepro.registry import FITTED, LEARNERS, MLP, SQUARED_ERROR
from metarepro.saved.files import checksum
from metarepro.store.index import Store
from metarepro.tensors import Points
from metarepro.training.evaluation import task_scores

FRAME = shops().assign(profit=lambda frame: frame["sales"] * 3 - frame["price"], same=1)
ENTRY = SHOPS | {"inputs": ["price", "day", "same"], "outputs": ["sales", "profit"]}
LAVA = TINY_LAVA | {"methods": list(ON_NUMBERS), "context": 3, "seeds": 1, "steps": 2}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    FRAME.to_csv(folder / "shops.csv", index=False)
    np.savez(folder / "faces.npz", **dict(zip("xy", faces(), strict=True)))
    return folder


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def on_shops(method, **sections):
    config = {"name": "mine", "datasets": {"shops": ENTRY}, "lava": LAVA, "tune": {}} | sections
    return metarepro.train(config, "shops", method, 5)


def on_faces(method, **tasml):
    config = {"name": "mine", "datasets": {"faces": {"kind": "embeddings", "path": "faces.npz"}}}
    return metarepro.train(config | {"tasml": TINY_TASML | {"learners": ["maml"]} | tasml}, "faces", method, 1)


@pytest.mark.parametrize("method", [name.replace("no_adaptation", "pooled_mlp") for name in ON_NUMBERS | FITTED])
def test_every_learner_predicts_in_the_users_units_what_the_workflow_scores(method):
    model, source = on_shops(method), table_source(ENTRY, shots=5)
    recipe = source.held_out(10, "test")[0][:1]
    support, queries = FRAME.iloc[recipe[0, :5, 0]], FRAME.iloc[recipe[0, 5:, 0]]
    predicted = model.adapt(support, support).predict(queries)
    error = ((predicted - queries[["sales", "profit"]]) ** 2).mean(axis=None)
    assert error == pytest.approx(task_scores(model.learner, model.params, source, recipe, CPU)[0], rel=1e-4)


def test_frames_arrays_and_tensors_give_the_same_answer_in_their_own_kind():
    entry = SHOPS | {"inputs": ["price"]}
    model, rows = on_shops("ridge", datasets={"shops": entry}), FRAME[FRAME["shop"] == "s04"]
    x, y = rows["price"].to_numpy(), rows["sales"].to_numpy()
    series = model.adapt(rows[:8].rename(columns=str.upper), rows["sales"][:8]).predict(rows[8:])
    array = model.adapt(x[:8, None], y[:8, None]).predict(x[8:].tolist())
    tensor = model.adapt(torch.tensor(x[:8], requires_grad=True), torch.tensor(y[:8])).predict(torch.tensor(x[8:]))
    assert (series.name, list(series.index), array.shape) == ("sales", list(rows.index[8:]), (15, 1))
    assert series.tolist() == array[:, 0].tolist() == tensor.tolist()
    assert abs(series - rows["sales"][8:]).mean() < 30


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (FRAME[:5].drop(columns="day"), "support_x has no column 'day'"),
        (FRAME[:5].assign(price=[1, "cheap", 1, 1, 1]), "column 'price', row 1: 'cheap' is not a finite number"),
        (FRAME[5:10], "support_x and support_y have different indexes"),
        (np.ones((5, 2)), "Give (rows, 3), for 'price', 'day', 'same'"),
        (FRAME[:4], "support_x has 4 rows, and support_y 5"),
    ],
)
def test_a_support_that_does_not_fit_is_explained(x, message):
    with pytest.raises(InputError, match=re.escape(message)):
        on_shops("ridge").adapt(x, FRAME[:5])


def test_the_seed_is_the_one_that_is_best_on_validation_tasks():
    lava = LAVA | {"seeds": 4, "validation_tasks": 20}
    model, source = on_shops("ridge", lava=lava), table_source(ENTRY, shots=5)
    (predictor,) = planned({"datasets": {"shops": ENTRY}, "lava": lava, "tune": {}}).models[model.path].predictors
    Store().locate([trained := predictor.candidate.trained])
    errors = []
    for seed in range(4):
        params = load_file(trained.folder_of(seed) / f"params-{seed}.safetensors")
        errors.append(sum(task_scores(model.learner, params, source, g, CPU).sum() for g in source.held_out(20, "val")))
    assert model.seed == np.argmin(errors) and len(set(errors)) == 4


def test_a_built_in_data_set_is_scaled_back_too():
    Path("air.zip").write_bytes(beijing_archive())
    config = {"name": "mine", "datasets": {"air_quality": {"path": "air.zip"}}, "lava": LAVA}
    x = np.random.default_rng(0).uniform(1, 100, (30, 9)) * [0.01, *[1] * 8]
    predicted = metarepro.train(config, "air_quality", "ridge", 5).adapt(x[:20], np.full(20, 90)).predict(x[20:])
    np.testing.assert_allclose(predicted, 90, atol=10)


@pytest.mark.parametrize("method", ["raw", "ls", "tasml", "tasml_tuned"])
@pytest.mark.parametrize("classes", [2, 7])
def test_a_classifier_returns_the_users_labels_for_any_number_of_classes(method, classes):
    x, y = faces(classes, seed=1)
    model = on_faces(method, candidates=[{"centre": True, "nearest": True}])
    predicted = model.adapt(x[:-40], y[:-40]).predict(100 * x[-40:])
    assert (predicted == y[-40:]).mean() > 0.9 and (model.inputs.centre is None) != (method == "tasml_tuned")


def test_a_learner_with_its_own_head_takes_no_more_classes_than_it_was_trained_for():
    x, y = faces(7, seed=1)
    numbers = torch.from_numpy(np.unique(y, return_inverse=True)[1])
    predicted = on_faces("tasml_maml").adapt(torch.from_numpy(x), 10 + numbers % 3).predict(torch.from_numpy(x))
    assert set(predicted.tolist()) <= {10, 11, 12}
    with pytest.raises(InputError, match="has 7 classes, and this model was trained for 5"):
        on_faces("maml").adapt(x, y)


@pytest.mark.parametrize("learner", ["ridge", "platipus", "metamix", "vfml"])
def test_tasml_fine_tunes_on_its_own_bank_and_leaves_the_model_as_it_was(learner, tmp_path, monkeypatch):
    grid = {"datasets": ["shops"], "regression_learners": [learner], "regression_shots": [5], "steps": 6}
    tasml = TINY_TASML | {"rate": 1e-3, "beta": [1, 30]}
    plain, trained = (on_shops(name, tasml=tasml, tasml_learners=grid) for name in (learner, f"tasml_{learner}"))
    copy = shutil.copy(trained.path, tmp_path)
    monkeypatch.chdir(tmp_path)
    model, support = metarepro.load(copy), FRAME[FRAME["shop"] == "s04"][:9]
    first, second, before = (one.adapt(support, support).predict(support) for one in (model, model, plain))
    assert first.equals(second)
    assert ((first - support[list(first)]) ** 2).mean(axis=None) < ((before - support[list(first)]) ** 2).mean(
        axis=None
    )


def test_a_saved_bank_holds_training_classes_and_finds_a_task_nearest_to_itself():
    bank = on_faces("tasml").bank
    store = LabelledSet(next(Path("results/runs").glob("prepare-faces-*")))
    training = torch.from_numpy(store.x[: store.sizes[store.class_ids("train")].sum()])
    assert torch.cdist(bank.tensors["x"].float(), training).amin(1).max() < 2e-3
    tasks = bank.build(bank.tensors["recipes"][17:18])
    nearest = bank.nearest(tasks._replace(query=Points(*tasks.support)))
    assert len(nearest) == 10 and (nearest[0] == bank.tensors["recipes"][17].numpy()).all()


HUB = pytest.mark.skipif(
    not (os.environ.get("METAREPRO_TEST_HUB") and find_spec("transformers")),
    reason="METAREPRO_TEST_HUB is unset, or the hub extra is missing",
)


@pytest.mark.parametrize("backbone", ["small", pytest.param("facebook/dinov2-small", marks=HUB)])
def test_an_image_model_embeds_images_as_the_workflow_did(backbone, tmp_path):
    write_birds(tmp_path, classes=10, images=2)
    config = {"name": "mine", "datasets": {"birds": {"kind": "images", "path": tmp_path}}}
    config |= {"features": {"backbone": backbone, "width": 4, "epochs": 1}}
    config |= {"tasml": TINY_TASML | {"ways": 2, "queries": 1}}
    model = metarepro.train(config, "birds", "raw", 1)
    Store().locate([features := planned(config).models[model.path].predictors[0].features])
    store = LabelledSet(features.folder)
    path = tmp_path / store.classes[0].name / "00.png"
    with torch.no_grad():
        encoded = model.inputs.encode([path, str(path), Image.open(path), np.array(Image.open(path))], "x")
    np.testing.assert_allclose(encoded, store.x[[0] * 4], atol=1e-4)


def rewritten(path, target, **changes):
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["metarepro"])
    description.pop("checksum")
    description |= changes
    description["checksum"] = checksum(description, load_file(path))
    save_file(load_file(path), target, {"metarepro": json.dumps(description)})
    return target


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("role", ["learner", "model", "loss"])
def test_a_file_cannot_make_python_import_a_module(role, version, tmp_path, monkeypatch):
    (tmp_path / "bystander.py").write_text("class Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)
    own = {"learner": LEARNERS["ridge"], "model": MLP, "loss": SQUARED_ERROR}
    roles = {name: vars(part) for name, part in (own | {role: Component("bystander", "Thing")}).items()}
    with pytest.raises(InputError, match=f"needs the {role} bystander.Thing"):
        metarepro.load(rewritten(on_shops("ridge").path, tmp_path / "model", format=version, **roles))
    assert "bystander" not in sys.modules


def test_other_files_and_other_formats_are_refused(tmp_path):
    with pytest.raises(InputError, match="has format 3, and this metarepro reads up to 2"):
        metarepro.load(rewritten(on_shops("ridge").path, tmp_path / "model", format=3))
    for path in ("shops.csv", next(Path("results/runs").glob("*/params-0.safetensors"))):
        with pytest.raises(InputError, match="is not a whole metarepro model"):
            metarepro.load(path)


def test_a_plugins_learner_loads_only_with_its_file():
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)[1]
    Path("saved_method.py").write_text(example)
    path = on_shops("sign_steps", plugins=["saved_method.py"], lava=LAVA | {"methods": ["sign_steps"]}).path
    assert metarepro.load(path, "saved_method.py").adapt(FRAME[:5], FRAME[:5]).predict(FRAME).shape == (375, 2)
    with pytest.raises(InputError, match="pass its file"):
        metarepro.load(path)


def test_importing_the_package_leaves_torch_alone():
    program = "import sys, metarepro; print('torch' in sys.modules, callable(metarepro.load))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "True"]


def test_embeddings_from_a_table_are_read_by_name():
    x, y = faces()
    frame = pd.DataFrame(x).add_prefix("e").assign(label=y)
    frame.to_csv("faces.csv")
    config = {"name": "mine", "datasets": {"faces": {"kind": "embeddings", "path": "faces.csv"}}, "tasml": TINY_TASML}
    adapted = metarepro.train(config, "faces", "raw", 1).adapt(frame.iloc[:99, ::-1], frame["label"][:99])
    assert adapted.predict(frame[99:]).tolist() == adapted.predict(x[99:]).tolist()
    assert (adapted.predict(frame[99:]) == frame["label"][99:]).mean() > 0.5


@pytest.mark.parametrize(
    ("text", "message"), [(None, "Cannot read"), ("name: [mine", "not valid YAML"), ("", "should hold keys")]
)
def test_training_from_a_broken_config_file_names_the_file_and_the_cause(text, message, tmp_path):
    if text is not None:
        (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message) as error:
        metarepro.train(tmp_path / "mine.yaml", "shops", "lava", 5)
    assert "mine.yaml" in str(error.value)
