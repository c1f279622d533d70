"""Images, embeddings and splits as people have them."""

import io
import json
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from builders import image_bytes, write_files
from checkouts import TINY_TASML
from own_data import advised, faces, planned, prepared, refusal
from PIL import Image

import metarepro
from metarepro.data.readers.split_files import read_split
from metarepro.data.stores.labelled import LabelledSet
from metarepro.data.stores.levels import read_levels
from metarepro.errors import InputError
from metarepro.store.notes import read_notes

PHOTOS = {"kind": "images", "path": "photos"}
# Twelve classes of three images, from dark to bright.
SHADES = (np.random.default_rng(0).random((12, 3, 8, 8)) + np.arange(12)[:, None, None, None] / 4) / 3.75
X, Y = faces(classes=12)
FRAME = pd.DataFrame(X).add_prefix("e").assign(label=Y)
SPLIT = {name: ("train", "val", "test")[index % 3] for index, name in enumerate(sorted(set(Y.tolist())))}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def deep_colour_png(pixels):
    """Pillow cannot write one."""

    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = b"IHDR" + struct.pack(">IIBBBBB", *pixels.shape[1::-1], 16, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"]))


def write_photos(pixels=None, name="c{:02}/{}.png"):
    pixels = (256 * SHADES).astype("u1") if pixels is None else pixels
    for label, index in np.ndindex(pixels.shape[:2]):
        (path := Path("photos", name.format(label, index))).parent.mkdir(parents=True, exist_ok=True)
        if pixels.ndim == 5:
            path.write_bytes(deep_colour_png(pixels[label, index]))
        else:
            Image.fromarray(pixels[label, index]).save(path)


def by_class(folder):
    store = LabelledSet(folder)
    return {one.name: store.x[start : start + one.size] for one, start in zip(store.classes, store.starts, strict=True)}


def grey(folder):
    return np.array([rows[..., 0] for _, rows in sorted(by_class(folder).items())])


@pytest.mark.parametrize(
    ("pixels", "ending"),
    [
        (SHADES.astype("f4"), "tif"),
        ((1e-6 * SHADES - 3e-7).astype("f4"), "tif"),
        ((4095 * SHADES).astype("u2"), "png"),
        ((65535 * SHADES).astype("u2"), "png"),
        ((3000 * SHADES - 1024).astype("i4"), "tif"),
        ((4095 * SHADES).astype("u2")[..., None].repeat(3, -1), "png"),
    ],
)
def test_deep_pixels_fill_the_range_on_one_scale(pixels, ending):
    write_photos(pixels, "c{:02}/{}." + ending)
    np.testing.assert_allclose(grey(prepared(PHOTOS)), 256 * SHADES, atol=3)


@pytest.mark.parametrize(("value", "rows"), [(np.nan, 2), (-9999, 2), (-3.4028235e38, 2), (np.inf, 1), (500, 0)])
def test_hot_pixels_and_marks_for_no_data_do_not_set_the_scale(value, rows):
    pixels = SHADES.astype("f4")
    pixels[:, :, :rows], pixels[5, 1, 0, 0] = value, value
    write_photos(pixels, "c{:02}/{}.tif")
    np.testing.assert_allclose(grey(prepared(PHOTOS))[:, :, 2:], 256 * SHADES[:, :, 2:], atol=4)


def test_signed_bytes_keep_their_order():
    for label, index in np.ndindex(12, 3):
        pixels = Image.fromarray(np.floor(256 * SHADES[label, index] - 128).astype("i1").view("u1"))
        write_files(Path("photos"), {f"c{label:02}/{index}.tif": image_bytes(pixels, "TIFF", tiffinfo={339: 2})})
    np.testing.assert_allclose(grey(prepared(PHOTOS)), 256 * SHADES, atol=3)


def test_floats_and_deep_whole_numbers_cannot_share_a_scale():
    write_photos(SHADES.astype("f4"), "c{:02}/{}.tif")
    Image.fromarray((4095 * SHADES[0, 0]).astype("u2")).save("photos/c03/odd.png")
    assert "c03/odd.png whole numbers" in refusal(PHOTOS)


def test_a_saved_model_scales_new_images_as_its_own_were():
    write_photos(pixels := (3000 * SHADES - 1024).astype("f4"), "c{:02}/{}.tif")
    tasml = TINY_TASML | {"methods": ["raw"], "ways": 2, "queries": 1}
    config = {"name": "mine", "datasets": {"scans": PHOTOS}, "tasml": tasml, "features": {"width": 4, "epochs": 1}}
    model = metarepro.train(config, "scans", "raw", 1)
    (store,) = Path("results/runs").glob("prepare-*")
    assert model.inputs.levels == read_levels(store) == [pixels.min(), pixels.max()]
    encode = torch.no_grad(model.inputs.encode)
    stored = encode(list(by_class(store)["c04"]), "x")
    paths = sorted(Path("photos/c04").iterdir())
    for images in (paths, [Image.open(io.BytesIO(path.read_bytes())) for path in paths], pixels[4]):
        torch.testing.assert_close(encode(images, "x"), stored)
    model.inputs.levels = None
    with pytest.raises(InputError, match="trained on 8-bit images"):
        model.inputs.encode(paths, "x")


def test_avif_is_read_and_other_files_are_counted():
    write_photos()
    write_photos((255 - 256 * SHADES[:2]).astype("u1"), "new{}/{}.avif")
    write_files(Path("photos"), dict.fromkeys(["c01/0.xml", "c01/1.xml", "c02/0.heic", "notes/read.txt"], b"x"))
    folder = prepared(PHOTOS)
    assert len(by_class(folder)) == 14
    assert read_notes(folder) == ["Skipped 4 files that are not read as images: 2 .xml, 1 .heic, 1 .txt."]


@pytest.mark.parametrize(
    ("layout", "name", "message"),
    [
        ("c{}/{}.png", "c1/IMG_7.HEIC", "1 HEIC images, such as c1/IMG_7.HEIC"),
        ("c{}/{}.png", "lung/1.dcm", "'lung' holds no image that can be read"),
        ("set/c{}/images/{}.png", "set/lung/images/1.dcm", "'set/lung/images' holds no image"),
        ("Greek/char{}/{}.png", "Greek/char99/1", "'Greek/char99' holds no image"),
    ],
)
def test_no_photo_or_class_vanishes(layout, name, message):
    write_photos(name=layout)
    write_files(Path("photos"), {name: b"x"})
    assert message in refusal(PHOTOS)


def test_files_beside_the_images_of_a_class_are_no_lost_class():
    write_photos(name="set/c{}/images/{}.png")
    write_files(Path("photos"), dict.fromkeys(["set/c1/masks/0.npy", "weights/best/a.pt", "set/a.zip"], b"x"))
    assert len(by_class(prepared(PHOTOS))) == 12


def write_labels(heading="file,label", row="{0:02}_{1}.png,c{0:02}"):
    lines = [row.format(label, index, SPLIT[sorted(SPLIT)[label]]) for label, index in np.ndindex(12, 3)]
    Path("labels.csv").write_text("\n".join([heading, *lines[::-1], ""]))
    return PHOTOS | {"labels": "labels.csv"}


@pytest.mark.parametrize(
    ("heading", "row", "keys"),
    [
        ("file,label", "{0:02}_{1}.png,c{0:02}", {}),
        ("file,label,note", '{0:02}_{1}.png,c{0:02},"two\nlines, or, three"', {}),
        ("breed;id", "c{0:02};{0:02}_{1}", {}),
        ("Path,width,Class", "C:\\data\\all\\{0:02}_{1}.png,8,c{0:02}", {}),
        ("photo,genus,species", "all/{0:02}_{1}.png,g,c{0:02}", {"label": "Species"}),
    ],
)
def test_a_table_may_label_the_images_of_a_flat_folder(heading, row, keys):
    write_photos(name="all/{:02}_{}.png")
    write_files(Path("photos"), {"unlabelled.png": image_bytes()})
    folder = prepared(write_labels(heading, row) | keys)
    assert (grey(folder) == (256 * SHADES).astype("u1")).all()
    assert "Left out 1 images that labels.csv does not list" in read_notes(folder)[0]


@pytest.mark.parametrize(
    ("heading", "row", "message"),
    [
        ("00_0.png,c00", "{0:02}_{1}.png,c{0:02}", "has no header"),
        ("file,label\ngone.png,c1", "{0:02}_{1}.png,c{0:02}", "row 2: 'gone.png' is not among the images"),
        ("file,label\n03_1.png,c07", "{0:02}_{1}.png,c{0:02}", "'03_1.png' has another label in row 2"),
        ("file,label\n03_1.png,", "{0:02}_{1}.png,c{0:02}", "row 2: '03_1.png' has no label"),
        ('file,label\n03_1.png,"c03', "{0:02}_{1}.png,c{0:02}", "row 2 opens a quote"),
        ("file,genus,species", "{0:02}_{1}.png,g,c{0:02}", "Set `label` to the one that holds the classes"),
        ("file,label", "x{0}_{1}.png,c{0}", "No column of labels.csv names the images"),
    ],
)
def test_a_problem_in_the_labels_is_named(heading, row, message):
    write_photos(name="{:02}_{}.png")
    assert "set `labels`" in refusal(PHOTOS)
    assert message in refusal(write_labels(heading, row))


def runs_of(entry):
    return {run.key for run in planned({"datasets": {"data": entry}}).pending.values() if run.dataset == "data"}


def test_labels_may_give_the_split_and_editing_them_reruns():
    write_photos(name="{:02}_{}.png")
    before = runs_of(write_labels())
    entry = write_labels("file,label,split", "{0:02}_{1}.png,c{0:02},{2}")
    assert [one.split for one in sorted(LabelledSet(prepared(entry)).classes)] == list(SPLIT.values())
    assert not before & runs_of(entry)


def embeddings(path, **keys):
    return {"kind": "embeddings", "path": path} | keys


def assert_holds_faces(entry, split=None):
    folder = prepared(entry)
    found = by_class(folder)
    assert found.keys() == SPLIT.keys()
    for name, rows in found.items():
        np.testing.assert_allclose(rows, X[name == Y] / np.linalg.norm(X[name == Y], axis=1)[:, None], atol=1e-4)
    assert not split or {one.name: one.split for one in LabelledSet(folder).classes} == split


@pytest.mark.parametrize(
    "style",
    [
        np.ndarray.tolist,
        str,
        repr,
        list,
        lambda row: tuple(row.tolist()),
        lambda row: str(torch.from_numpy(row)),
        lambda row: json.dumps([row.tolist()], separators=",:"),
    ],
)
def test_an_embedding_may_be_a_list_in_a_cell(style):
    pd.DataFrame({"text": "[a] b", "label": Y, "vector": [str(style(row)) for row in X]}).to_csv("a.csv")
    assert_holds_faces(embeddings("a.csv"))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[0.1 0.2 ... 0.3]", "write each with .tolist()"),
        ("", "is not a whole list"),
        ("[1, 2]", "has 2 numbers, and row 2 has 12"),
        ("[1, None]", "holds 'None'"),
    ],
)
def test_a_broken_list_is_named(cell, message):
    pd.DataFrame({"label": Y, "vector": [*X[:7].tolist(), cell, *X[8:].tolist()]}).to_csv("a.csv")
    assert re.search(f"row 9: 'vector' .*{re.escape(message)}|row 9: 'vector' {message}", refusal(embeddings("a.csv")))


def test_a_list_and_numbered_columns_are_not_confused():
    FRAME.assign(box="[0, 0, 4, 4]").to_csv("a.csv")
    assert_holds_faces(embeddings("a.csv"))
    pd.DataFrame({"label": Y, "top1": 1, "top5": 1, "vector": X.tolist()}).to_csv("b.csv")
    assert "List the embedding's columns under `inputs`" in refusal(embeddings("b.csv"))
    assert_holds_faces(embeddings("b.csv", inputs="vector"))


@pytest.mark.parametrize("name", ["features/{}.csv", "features/resnet_{}.npz", "features/{}/all.csv.gz"])
def test_a_file_for_each_split_gives_the_split(name):
    for split, rows in FRAME.groupby(FRAME["label"].map(SPLIT)):
        (path := Path(name.format(split))).parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, x=X[rows.index], y=Y[rows.index]) if path.suffix == ".npz" else rows.to_csv(path)
    (pattern,) = re.findall("'(.*)'", refusal(embeddings("features")))
    assert_holds_faces(embeddings(pattern), SPLIT)


def test_files_that_share_classes_stop_until_merged_and_their_names_are_in_the_key():
    FRAME[:200].to_csv("a.csv")
    FRAME[200:].to_csv("b.csv")
    assert_holds_faces(entry := embeddings("*.csv"))
    pooled = runs_of(entry)
    Path("a.csv").rename("test.csv")
    Path("b.csv").rename("train.csv")
    (setting,) = advised(refusal(entry))
    assert len(by_class(prepared(entry | setting))) == 12
    assert not pooled & (named := runs_of(entry))
    Path("test.csv").unlink()
    Path("train.csv").unlink()
    assert runs_of(entry) == named


@pytest.mark.parametrize(
    ("name", "save", "kind", "line"),
    [
        ("a.npy", lambda name: np.save(name, X), "a NumPy array", 1),
        (
            "a.pt",
            lambda name: torch.save({"x": torch.tensor(X, requires_grad=True), "y": Y.tolist()}, name),
            "a PyTorch",
            1,
        ),
        ("a.pkl", lambda name: pd.to_pickle({"x": X, "y": Y.astype(object)}, name), "a pickle", 1),
        ("a.pkl", FRAME.to_pickle, "a pickle", 3),
        ("a.feather", FRAME.to_feather, "a Feather file", 1),
    ],
)
def test_another_format_is_named_with_the_line_that_converts_it(name, save, kind, line):
    save(name)
    lines = refusal(embeddings(name)).split("\n")
    assert f"{name} is {kind}" in lines[0]
    exec(lines[line].strip(), {"labels": Y})
    (converted,) = [*Path().glob("a.npz"), *Path().glob("a.parquet")]
    assert_holds_faces(embeddings(str(converted)))


def test_hdf5_is_named():
    Path("a.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    assert "a.h5 is an HDF5 file" in (message := refusal(embeddings("a.h5"))) and "h5py.File('a.h5')" in message


@pytest.mark.parametrize(
    "files",
    [
        {"s.json": '{"seed": 0, "base": ["cat", "Café"], "val": [7], "novel": ["eel"]}'},
        {"s.json": '{"cat": "train", "café": "train", "7": "val", "eel": "test"}'},
        {
            "s.json": pd.DataFrame(
                {"Class": ["cat", "café", 7, "eel"], "split": ["train", "train", "val", "test"]}
            ).to_json(orient="records")
        },
        {"s/train.txt": "cat\ncafé\n", "s/val.txt": "7", "s/test.txt": "class\neel\n\n", "s/README": "Mine"},
        {"s/train.csv": "filename,label\n1,cat\n2,cat\n3,café", "s/val.csv": "label\n7", "s/test.csv": "label\neel"},
    ],
)
def test_a_split_may_be_json_or_a_folder_of_lists(files):
    write_files(Path(), {name: text.encode("utf-16") for name, text in files.items()})
    wanted = {"cat": "train", "café": "train", "7": "val", "eel": "test"}
    assert read_split(Path(Path(next(iter(files))).parts[0]), list(wanted)) == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"train": ["cat"], "test": ["dog"],}', "is not valid JSON"),
        ('{"cat": "train", "dog": "val", "cat": "test"}', "'cat' is in both train and test"),
        ('{"train": [["1.png", 0, "cat"]]}', "should list the class names of each split"),
        ('["cat", "dog"]', "should list the class names of each split"),
        ('{"train": ["cat"]}', "gives no split for 'dog'"),
    ],
)
def test_a_wrong_json_split_is_explained(text, message):
    Path("s.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_split(Path("s.json"), ["cat", "dog"])
