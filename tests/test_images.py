import shutil

import numpy as np
import pytest
import torch
from builders import at, image_bytes, write_files
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file

from metarepro.data import glyphs
from metarepro.data.builtin import omniglot
from metarepro.data.kinds import images
from metarepro.data.readers.image_files import decode, list_images
from metarepro.data.readers.image_folders import find_classes
from metarepro.data.readers.split_files import read_split
from metarepro.data.splits import random_split
from metarepro.data.stores import labelled
from metarepro.errors import InputError
from metarepro.networks.backbones import wrn_28_10
from metarepro.runs.data import Prepare
from metarepro.runs.features import TrainBackbone
from metarepro.stages.features import train_backbone as backbone


def classes_in(folder, *names):
    classes, split = find_classes(list_images(write_files(folder, dict.fromkeys(names, image_bytes()))))
    return {name: len(files) for name, files in classes.items()}, split


def test_classes_are_the_innermost_folders_and_clutter_is_ignored(tmp_path):
    names = ["set/greek/α/1.PNG", "set/greek/α/2.jpg", "set/latin/a b/1.png", "set/latin/a b/._1.png", "set/Thumbs.db"]
    assert classes_in(tmp_path, *names, "__MACOSX/set/1.png") == ({"greek/α": 2, "latin/a b": 1}, None)


def test_a_lone_images_level_is_not_a_class(tmp_path):
    assert classes_in(tmp_path, "cat/images/1.png", "dog/images/1.png")[0] == {"cat": 1, "dog": 1}


def test_train_val_and_test_folders_are_the_split(tmp_path):
    _, split = classes_in(tmp_path, "Train/cat/1.png", "validation/dog/1.png", "test/eel/1.png")
    assert split == {"cat": "train", "dog": "val", "eel": "test"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/cat/1.png", "val/dog/1.png", "test/cat/1.png"], "share no class"),
        (["train/cat/1.png", "test/cat/1.png"], "share no class"),
        (["train/cat/1.png", "val/dog/1.png", "test/Cat/1.png"], "share no class"),
        (["train/1.png", "val/1.png", "test/1.png"], "each hold class folders"),
        (["cat/1.png", "cat/2.png"], "a folder per class"),
        (["cat/1.png", "dog/1.png", "cover.png"], "cover.png .* lies beside class folders"),
    ],
)
def test_an_unclear_layout_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        classes_in(tmp_path, *names)


def test_every_colour_mode_decodes_to_the_picture_a_viewer_shows(tmp_path):
    grey, turned = Image.new("L", (8, 8), 100), Image.Exif()
    turned[0x0112] = 6
    files = {
        "grey.png": image_bytes(grey),
        "palette.png": image_bytes(grey.convert("P")),
        "deep.png": image_bytes(Image.fromarray(np.full((8, 8), 100 * 257, np.uint16))),
        "cmyk.tif": image_bytes(grey.convert("CMYK"), "TIFF"),
        "alpha.png": image_bytes(Image.new("RGBA", (8, 8), (0, 0, 0, 155))),
        "turned.jpg": image_bytes(Image.new("L", (16, 8), 100), "JPEG", exif=turned),
    }
    decoded = {str(file.name): decode(file) for file in list_images(write_files(tmp_path, files))}
    assert {name: image.getpixel((3, 3)) for name, image in decoded.items()} == dict.fromkeys(files, (100, 100, 100))
    assert decoded["turned.jpg"].size == (8, 16)


def test_a_damaged_image_is_named(tmp_path):
    (file,) = list_images(write_files(tmp_path, {"cat/cut.png": image_bytes()[:45]}))
    with pytest.raises(InputError, match="cat/cut.png in .* is damaged"):
        decode(file, 8)


def test_a_zip_gives_the_same_store_as_its_folder(tmp_path):
    files = {
        f"c{c}/{n}.png": image_bytes(Image.new("RGB", (9 + n, 12), (c, n, 0))) for c in range(10) for n in range(3)
    }
    folder = write_files(tmp_path / "photos", files)
    stores = []
    for source in (folder, shutil.make_archive(tmp_path / "photos", "zip", tmp_path, "photos")):
        (out := tmp_path / f"out{len(stores)}").mkdir()
        images.prepare(out, sources=[tmp_path / source], split=None, split_seed=0, size=None, largest_size=64)
        stores.append(labelled.LabelledSet(out))
    assert stores[0].classes == stores[1].classes and (stores[0].x == stores[1].x).all()
    assert stores[0].x.shape == (30, 9, 9, 3)
    assert [f"c{red}" for red in stores[0].x[::3, 0, 0, 0]] == [entry.name for entry in stores[0].classes]


@pytest.mark.parametrize(
    "text",
    [
        "class,split\ncat,train\ncafé,val\n007,test\n",
        "\ufeffSplit of my photos;\r\n;\r\nSplit;Class\r\nTRAIN;Cat\r\n;\r\nvalidation; cafe\u0301 \r\nTest;007\r\n",
        '"class"\t"split"\tnote\n"cat"\ttraining\tx\ncafé\tval\n007\ttest\ncat\ttrain',
    ],
)
def test_a_split_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "split.csv").write_bytes(text.encode())
    assert read_split(tmp_path / "split.csv", ["cat", "café", "007"]) == {"cat": "train", "café": "val", "007": "test"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cat,train\ndog,val\ncat,test", "line 4: 'cat' is in both train and test"),
        ("cat,train", "no split for 'dog'"),
        ("cat,train\ndgo,val", "line 3: the data has no class 'dgo'"),
        ("cat,train\ndog,holdout", "line 3: the split of 'dog' is 'holdout'"),
    ],
)
def test_a_wrong_split_file_is_explained(tmp_path, rows, message):
    (tmp_path / "split.csv").write_text("class,split\n" + rows)
    with pytest.raises(InputError, match=message):
        read_split(tmp_path / "split.csv", ["cat", "dog"])


@given(st.integers(0, 1000))
def test_a_random_split_is_64_16_20_whatever_the_order_of_names(seed):
    names = [str(n) for n in range(100)]
    split = random_split(names, seed)
    assert [list(split.values()).count(part) for part in labelled.SPLITS] == [64, 16, 20]
    assert split == random_split(names[::-1], seed) != random_split(names, seed + 1)


def test_glyph_classes_hold_no_letters_that_scripts_share():
    letters = {chr(int(name[2:], 16)) for name in glyphs.distinct_letters(100)}
    assert len(letters) == 100
    assert all(len(letters & set(alike)) <= 1 for alike in ["0OoОоΟο", "KkКкΚκ", "CcСс", "VvѴν", "WwԜ", "MМмΜ"])


@pytest.mark.parametrize(("train_on_validation", "unseen"), [(False, slice(8, None)), (True, slice(12, None))])
def test_the_backbone_never_sees_held_out_images(tmp_path, train_on_validation, unseen):
    rows = {name: np.random.default_rng(0).integers(256, size=(4, 8, 8, 3), dtype=np.uint8) for name in "abcd"}
    labelled.write(tmp_path, rows, dict(zip("abcd", ["train", "train", "val", "test"], strict=True)))

    def trained_after_inverting(changed, name):
        np.load(tmp_path / "x.npy", mmap_mode="r+")[changed] ^= 255
        (out := tmp_path / name).mkdir()
        settings = {"epochs": 2, "flip": True, "seed": 0, "device": "cpu", "width": 4}
        store = at(Prepare(reader=None), tmp_path)
        backbone.train_backbone(
            at(TrainBackbone(images=store, train_on_validation=train_on_validation, **settings), out)
        )
        np.testing.assert_allclose(np.linalg.norm(labelled.LabelledSet(out).x, axis=1), np.ones(16), rtol=1e-5)
        return torch.cat([value.flatten() for value in load_file(out / "backbone.safetensors").values()])

    original = trained_after_inverting(slice(0), "original")
    assert torch.equal(original, trained_after_inverting(unseen, "held-out"))
    assert not torch.equal(original, trained_after_inverting(unseen.start - 1, "seen"))


def test_wrn_28_10_has_its_published_size_and_640_outputs():
    network = wrn_28_10().eval()
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(36.5e6, rel=0.005)
    assert network(torch.zeros(1, 3, 16, 16)).shape == (1, 640)


def test_omniglot_is_split_by_alphabet(tmp_path, real_data):
    omniglot.prepare(tmp_path, sources=[real_data / "omniglot.zip"], split_seed=0)
    data = labelled.LabelledSet(tmp_path)
    assert data.x.shape == (1623 * 20, 28, 28, 3) and len(data.class_ids("test")) == 659
    assert len({(entry.name.split("/")[0], entry.split) for entry in data.classes}) == 50
