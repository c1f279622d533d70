"""Table 4 through the workflow, and Mini-ImageNet's two layouts."""

import numpy as np
import pytest
from builders import ROOT, write_files
from checkouts import TINY_IMAGES
from servers import http_server, mini_imagenet_folder, mini_imagenet_parts, mini_imagenet_pickles

import metarepro
from metarepro.config.loading import read_preset
from metarepro.data.builtin import mini_imagenet
from metarepro.data.stores.labelled import LabelledSet
from metarepro.errors import InputError
from metarepro.planning.plan import Plan
from metarepro.stages.data import download

PRESETS = ROOT / "config"


def test_the_paper_preset_holds_all_of_table_4(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = Plan(read_preset("paper", PRESETS), PRESETS).cells["lava_images"]
    assert len({(cell.labels["method"], cell.labels["shots"]) for cell in cells if cell.paper}) == 18
    assert [cell.labels["method"] for cell in cells if not cell.paper] == ["protonet"] * 2


def test_a_users_option_wins_over_the_data_sets_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = {"datasets": ["omniglot", "cifar_fs"], "methods": ["maml"], "options": {"maml": {"inner_steps": 3}}}
    cells = Plan({"name": "mine", "lava_images": grid}, PRESETS).cells["lava_images"]
    options = [cell.runs[0].trained.setup["learner"].options for cell in cells]
    assert [(one["inner_steps"], one["inner_rate"]) for one in options] == [(3, 0.4), (3, 0.01)]


def test_both_layouts_of_mini_imagenet_give_one_table_beside_the_papers(checkout):
    config = {"lava_images": TINY_IMAGES | {"methods": ["maml", "lava"], "shots": [5]}}
    with http_server({f"/{name}": [content] for name, content in mini_imagenet_pickles().items()}) as url:
        config["datasets"] = {"mini_imagenet": {"url": f"{url}/"}}
        checkout.snakemake("lava_images", config=config, base=["config/paper.yaml"])
    downloaded = checkout.table("lava_images")
    assert downloaded["paper"].tolist() == [63.19, 61.51] and downloaded["mean"].notna().all()
    assert downloaded["note"].str.contains("steps 2 (paper", regex=False).all()

    config["datasets"] = {"mini_imagenet": {"path": str(write_files(checkout.folder / "mini", mini_imagenet_folder()))}}
    assert "meta_train" in checkout.snakemake("lava_images", "-p", config=config, base=["config/paper.yaml"])
    assert checkout.table("lava_images").equals(downloaded)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"val.csv": b"filename,label\ngone.jpg,n1"}, "val.csv, row 2: 'gone.jpg' is not among the images"),
        ({"val.csv": mini_imagenet_folder()["test.csv"]}, "are in .* and in another split"),
        ({"val.csv": b"name,class\n"}, "filename"),
    ],
)
def test_a_wrong_list_of_images_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        mini_imagenet.prepare(tmp_path, sources=[write_files(tmp_path / "mini", mini_imagenet_folder() | changes)])


def test_a_folder_of_the_pickles_is_read(tmp_path):
    mini_imagenet.prepare(tmp_path, sources=[write_files(tmp_path / "mini", mini_imagenet_pickles())])
    wanted = np.concatenate([images for classes in mini_imagenet_parts().values() for images in classes.values()])
    assert (LabelledSet(tmp_path).x == wanted).all()


def test_an_error_page_is_not_kept_as_a_pickle(tmp_path):
    with http_server({"/a.pkl": [b"<html>busy</html>"]}) as url, pytest.raises(InputError, match="not a whole pickle"):
        download.download_file(tmp_path, url=f"{url}/a.pkl", sha256=None, holds="image_data", dataset="mini_imagenet")
    assert not (tmp_path / "data").exists()


def test_a_saved_conv4_tells_a_users_images_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = TINY_IMAGES | {"datasets": ["glyphs"], "methods": ["maml"], "seeds": 2, "filters": 16}
    grid["options"] = {"maml": {"inner_rate": 0.1}}
    model = metarepro.train({"name": "mine", "lava_images": grid}, "glyphs", "conv4_maml", 1)
    images = np.random.default_rng(0).integers(256, size=(3, 40, 50, 3), dtype=np.uint8)
    assert model.adapt(images, ["a", "b", "c"]).predict(images[::-1]).tolist() == ["c", "b", "a"]
