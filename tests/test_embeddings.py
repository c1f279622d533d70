import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from own_data import faces
from safetensors.torch import save_file

from metarepro.data.kinds import embeddings
from metarepro.data.stores.labelled import LabelledSet
from metarepro.errors import InputError

X, Y = faces()
NUMBERS = np.unique(Y, return_inverse=True)[1]


def stored(path, **changes):
    (out := path.with_name(path.name + "-store")).mkdir()
    settings = {"label": "label", "inputs": None, "decimal": None, "split": None, "split_seed": 0}
    embeddings.prepare(out, sources=[path], ways=5, rows=20, dataset="faces", **settings | changes)
    return LabelledSet(out)


def assert_holds(store, x, labels, tolerance=1e-6):
    assert sorted(entry.name for entry in store.classes) == sorted(set(labels))
    for entry, start in zip(store.classes, store.starts, strict=True):
        rows = x[labels == entry.name]
        wanted = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        np.testing.assert_allclose(store.x[start : start + entry.size], wanted, atol=tolerance)


def test_every_format_gives_each_class_its_own_rows_at_unit_length(tmp_path, capsys):
    frame = pd.DataFrame(X).add_prefix("e").assign(label=Y, id=range(len(X)))
    np.savez_compressed(tmp_path / "a.npz", x=X.astype(float), y=Y.astype(bytes))
    frame.to_csv(tmp_path / "a.csv")
    frame.sort_index(axis=1).rename(columns=str.upper).to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    frame.to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"label": Y, "vector": list(X)}).to_parquet(tmp_path / "b.parquet")
    stores = [stored(path) for path in sorted(tmp_path.iterdir())]
    for store in stores:
        assert_holds(store, X, Y)
        assert store.classes == stores[0].classes
    assert "=1+1 (25)" in capsys.readouterr().out


def test_safetensors_may_be_bfloat16_with_numbers_for_labels_and_splits(tmp_path):
    arrays = {"x": torch.from_numpy(X).bfloat16(), "y": torch.from_numpy(NUMBERS), "split": torch.tensor(NUMBERS % 3)}
    save_file(arrays, tmp_path / "a.safetensors")
    store = stored(tmp_path / "a.safetensors")
    assert_holds(store, X, NUMBERS.astype(str), tolerance=0.005)
    assert {(int(entry.name) % 3, entry.split) for entry in store.classes} == {(0, "train"), (1, "val"), (2, "test")}


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": changed(X, 7, 0)}, f"a.npz, row 7 (class '{Y[7]}'): the embedding is all zeros"),
        ({"x": changed(X, (9, 2), np.nan)}, "a.npz, row 9 (class"),
        ({"x": X[:, 0]}, "x should be numbers of shape (examples, width)"),
        ({"x": np.ones((750, 8193), np.float16)}, "They can have 1 to 8,192"),
        ({"y": Y[:-1]}, "Give one for each of the 750 rows of x"),
        ({"y": Y.astype(object)}, "and y as text"),
        ({"y": changed(NUMBERS.astype(float), 4, np.nan)}, "a.npz, row 4 has no label"),
        ({"y": changed(Y, 0, "alone")}, "'alone' have as few as 1"),
        ({"y": NUMBERS % 10}, "the val split has 2 classes"),
        ({"split": changed(np.full(750, "train"), 700, "test")}, f"row 700: '{Y[700]}' is in both train and test"),
    ],
)
def test_a_problem_in_arrays_is_named(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **{"x": X, "y": Y} | arrays)
    with pytest.raises(InputError, match=re.escape(message)):
        stored(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "name,e0,e1\na,1,2", "has no column 'label'"),
        ("a.csv", "label,id,red,green\na,1,2,3", "List the embedding's columns under `inputs`"),
        ("a.csv", "label,e0,e1\na,1,2\nb,1,two", "row 3, column 'e1': 'two' is not a plain number"),
        ("a.csv", "label,e0,e1\na,(1),2\nb,(2),2", "row 2, column 'e0': '(1)' is not a plain number"),
        *((name, "half a file", "again") for name in ("a.npz", "a.safetensors", "a.parquet", "a.xlsx")),
    ],
)
def test_a_problem_in_a_file_is_named(tmp_path, name, text, message):
    Path(tmp_path, name).write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        stored(tmp_path / name)
