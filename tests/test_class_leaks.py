"""No test class, and no query, is seen beforehand under another name or as a copy."""

import re
import shutil
import zipfile
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest
from builders import image_bytes, write_files
from checkouts import TINY_TASML
from hypothesis import given
from hypothesis import strategies as st
from own_data import built_table, faces
from PIL import Image

from metarepro.data.kinds import embeddings, images
from metarepro.data.readers.class_folders import name_classes
from metarepro.data.splits import split_meanings
from metarepro.data.stores.copies import embedding_originals
from metarepro.data.stores.labelled import SPLITS, LabelledSet, unit_length
from metarepro.errors import InputError
from metarepro.store.notes import read_notes

X, Y = faces()
SPLIT_SPELLINGS = [
    ("base", "val", "novel"),
    ("meta_train", "meta_val", "meta_test"),
    ("Meta-Training", "MetaValidation", "metatest"),
    ("train", "dev", "test"),
    ("train", "eval", "test"),
    ("train", "valid", "evaluation"),
    ("seen", "val", "unseen"),
    ("seg_train", "seg_val", "seg_test"),
    ("Training Data", "validation_images", "testset"),
]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picture(seed, format="PNG"):
    return image_bytes(Image.fromarray(np.random.default_rng(seed).integers(256, size=(8, 8, 3), dtype="u1")), format)


def photos(folders):
    return {f"{folder}/{n}.png": picture([index, n]) for index, folder in enumerate(folders) for n in range(2)}


def prepared(kind, source, **settings):
    kind.prepare(out := Path(mkdtemp(dir=".")), sources=[source], **{"split": None, "split_seed": 0} | settings)
    return LabelledSet(out), " ".join(read_notes(out))


def from_images(files, **keys):
    source = files if isinstance(files, Path) else write_files(Path(mkdtemp(dir=".")), files)
    return prepared(images, source, size=None, largest_size=32, **keys)


def from_embeddings(source, **keys):
    if isinstance(source, dict):
        np.savez("e.npz", **source)
        source = Path("e.npz")
    settings = {"label": "label", "inputs": None, "decimal": None, "ways": 1, "rows": 1, "dataset": "mine"}
    return prepared(embeddings, source, **settings | keys)


def sizes(store):
    return {entry.name: entry.size for entry in store.classes}


def splits(store):
    return {entry.name: entry.split for entry in store.classes}


def classes_of(paths, repeated_classes=None):
    return name_classes([tuple(path.split("/")) for path in paths], Path("photos"), None, repeated_classes)


@pytest.mark.parametrize(
    "layouts",
    [
        ["seg_test/seg_test/c{}", "seg_train/seg_train/c{}"],
        ["Testing Data/c{}", "Training Data/c{}"],
        ["c{}/test", "c{}/train"],
        ["test/Greek/character0{}", "train/Greek/character0{}"],
        ["colour/Greek/character0{}", "grey/Greek/character0{}"],
        ["field/c{}", "lab/c{}"],
        [f"fold{fold}/c{{}}" for fold in range(5)],
        [f"{style}/{{}} dogs" for style in ("art", "cartoon", "photo", "sketch")],
        ["c{}", "more/c{}"],
    ],
)
def test_a_class_in_two_folders_stops_the_run_until_the_user_decides(layouts):
    files = photos(layout.format(n) for layout in layouts for n in range(6))
    both = re.escape(f"is in both '{layouts[0].format(0)}' and '{layouts[1].format(0)}'")
    with pytest.raises(InputError, match=f"the class '[^']*0[^']*' {both}.*`repeated_classes`"):
        from_images(files)
    store, notes = from_images(files, repeated_classes="merge")
    assert list(store.sizes) == [2 * len(layouts)] * 6 and "count as one class" in notes
    assert len(set(classes_of(layouts, "keep")[0].values())) == len(layouts)


def test_classes_numbered_anew_in_each_split_can_be_kept_apart():
    store, notes = from_images(photos(f"{top}/{n}" for top in SPLITS for n in range(2)), repeated_classes="keep")
    assert splits(store) == {f"{top}/{n}": top for top in SPLITS for n in range(2)} and "different classes" in notes


@pytest.mark.parametrize("extra", ["seg_pred/seg_pred", "seg_val/seg_val", "seg_val", "others/cat"])
def test_merging_makes_no_class_of_a_folder_beside_the_splits(extra):
    with pytest.raises(InputError, match=f"and '{extra.split('/')[0]}' .* Move it out"):
        classes_of([extra, *(f"seg_{top}/{name}" for top in ("train", "test") for name in ("a", "b"))], "merge")


@pytest.mark.parametrize(
    "paths",
    [
        [f"{alphabet}/character0{n}" for alphabet in ("Greek", "Latin") for n in (1, 2)],
        [f"writer{group}/{n}" for group in range(4) for n in (1, 2)],
        ["bullet_train", "test_tube", "train", "novel", "cat"],
        ["vehicles/train", "vehicles/bus", "books/novel", "books/atlas"],
        ["train_cars/sleeper", "test_equipment/scope", "animals/cat"],
    ],
)
def test_nested_classes_and_classes_named_like_splits_are_just_classes(paths):
    names, split = classes_of(paths)
    assert list(names.values()) == paths and split is None


@given(
    st.sets(
        st.tuples(st.sampled_from(["train", "val", "novel", "lab"]), st.sampled_from(["cat", "Cat", "c1", "eel"])),
        min_size=2,
    ),
    st.booleans(),
)
def test_whatever_the_layout_no_class_comes_out_twice(folders, is_doubled):
    folders = [(top, top, name) if is_doubled else (top, name) for top, name in sorted(folders)]
    for choice in (None, "merge"):
        try:
            names, _ = name_classes(folders, Path("photos"), choice, choice)
        except InputError:
            continue
        pairs = {(folder[-1].lower(), name) for folder, name in names.items()}
        assert len(pairs) == len(dict(pairs)) == len(set(names.values()))


@pytest.mark.parametrize("words", SPLIT_SPELLINGS)
def test_the_users_split_holds_under_its_usual_names_wherever_it_is_written(words):
    wanted = {f"p{n:02}": SPLITS[n % 3] for n in range(9)}
    written = {name: words[SPLITS.index(split)] for name, split in wanted.items()}
    pd.Series(written, name="split").rename_axis("class").to_csv("split.csv")
    x, y = X[np.isin(Y, list(wanted))], Y[np.isin(Y, list(wanted))]
    pd.DataFrame(x).add_prefix("e").assign(label=y, split=[written[name] for name in y]).to_csv("e.csv")
    for store, _ in [
        from_images(photos(f"{word}/{name}" for name, word in written.items())),
        from_images(photos(wanted), split=Path("split.csv")),
        from_embeddings(Path("e.csv")),
        from_embeddings({"x": x, "y": y, "split": [written[name] for name in y]}),
    ]:
        assert splits(store) == wanted


@given(
    st.sampled_from(SPLIT_SPELLINGS[:1] + SPLIT_SPELLINGS[3:7]),
    st.sampled_from(["{}", "meta-{}", "cub_{}", "{} set", "images_{}", "{}2017"]),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_letter_case_and_shared_words_do_not_hide_a_split(words, pattern, case):
    names = [case(pattern.format(word)) for word in words]
    assert split_meanings([*names, "pretrained", "contest"]) == dict(zip(names, SPLITS, strict=True))


def test_a_split_file_overrules_the_folders_and_may_name_classes_by_their_paths():
    Path("split.csv").write_text("class,split\nbase/cat,test\nbase/dog,val\neel,train")
    store, _ = from_images(photos(["base/cat", "base/dog", "novel/eel"]), split=Path("split.csv"))
    assert splits(store) == {"cat": "test", "dog": "val", "eel": "train"}


def test_a_split_without_validation_keeps_its_test_classes_and_one_without_tests_stops():
    store, notes = from_images(photos(f"{'base' if n < 10 else 'novel'}/c{n}" for n in range(13)))
    assert [len(store.class_ids(split)) for split in SPLITS] == [8, 2, 3] and "no validation classes" in notes
    assert {name for name, split in splits(store).items() if split == "test"} == {"c10", "c11", "c12"}
    with pytest.raises(InputError, match="no test classes"):
        from_images(photos(["train/cat", "val/dog"]))


def test_labels_that_differ_in_case_are_merged_or_kept_as_the_user_says():
    y = np.where((Y == "p12") & (np.arange(len(Y)) % 2 == 0), "P12", Y)
    with pytest.raises(InputError, match="holds both 'P12' and 'p12'. Set `similar_names`"):
        from_embeddings({"x": X, "y": y})
    merged, kept = (sizes(from_embeddings({"x": X, "y": y}, similar_names=key)[0]) for key in ("merge", "keep"))
    assert (len(merged), len(kept)) == (30, 31) and merged["P12"] == kept["P12"] + kept["p12"] == sum(Y == "p12")


def test_so_are_folders():
    # In a zip, since some file systems cannot tell the names apart.
    with zipfile.ZipFile(source := Path("photos.zip"), "w") as archive:
        for name, content in photos(["Gull", "gull", "tern"]).items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="holds both 'Gull' and 'gull'. Set `similar_names`"):
        from_images(source)
    assert sizes(from_images(source, similar_names="merge")[0]) == {"Gull": 4, "tern": 2}
    assert sizes(from_images(source, similar_names="keep")[0]) == {"Gull": 2, "gull": 2, "tern": 2}


@given(st.lists(st.sampled_from([str.lower, str.upper, "{}.".format, " {}".format]), min_size=1, max_size=4))
def test_merged_spellings_give_the_classes_of_clean_labels(spellings):
    y = [spellings[row % len(spellings)](name) for row, name in enumerate(Y)]
    store, _ = from_embeddings({"x": X, "y": y}, similar_names="merge")
    assert {name.lower().strip("."): size for name, size in sizes(store).items()} == dict(pd.Series(Y).value_counts())


def test_pure_noise_with_copies_scores_chance_and_the_table_says_why():
    x = np.random.default_rng(0).normal(size=(600 * 5, 32)).astype("f4")
    np.savez("e.npz", x=x.repeat(3, 0), y=np.arange(600).repeat(15))

    def row(**keys):
        tasml = TINY_TASML | {"methods": ["raw"], "shots": [2], "queries": 3, "targets": 100}
        config = {"datasets": {"noise": {"kind": "embeddings", "path": "e.npz"} | keys}, "tasml": tasml}
        return built_table(config, "tasml_accuracy").loc["raw"]

    once, leaky = row(), row(copies="keep")
    assert once["mean"] == pytest.approx(20, abs=4) and "left out 6,000 of 9,000 examples" in once["note"]
    assert leaky["mean"] > 33 and "Copies inflate accuracy" in leaky["note"]


@given(st.lists(st.integers(0, len(X) - 1), max_size=40), st.sampled_from([1, 3]), st.sampled_from(["f2", "f4"]))
def test_copies_of_embeddings_change_nothing_even_if_scaled_or_rounded(rows, scale, dtype):
    store, notes = from_embeddings({"x": np.r_[X, (scale * X[rows]).astype(dtype)], "y": np.r_[Y, Y[rows]]})
    clean, _ = from_embeddings({"x": X, "y": Y})
    assert store.classes == clean.classes and (store.x == clean.x).all()
    assert f"left out {len(rows)} of" in notes if rows else not notes


@pytest.mark.parametrize(("width", "offset", "noise"), [(3, 0, 1), (64, 1000, 1), (64, 0, 0.01)])
def test_embeddings_that_are_merely_close_are_no_copies(width, offset, noise):
    rng = np.random.default_rng(0)
    x = offset + rng.normal(size=(20, width)).repeat(200, 0) + noise * rng.normal(size=(4000, width))
    assert (embedding_originals(unit_length(x.astype("f4"))) == np.arange(4000)).all()


def test_a_heap_of_copies_is_found_without_comparing_each_with_each():
    x = np.r_[X, X[:1] + 1e-7 * np.random.default_rng(0).normal(size=(200_000, X.shape[1]))]
    assert (embedding_originals(unit_length(x.astype("f4"))) == np.r_[: len(X), [0] * 200_000]).all()


def test_an_embedding_under_two_labels_stops_the_run_or_is_left_out_of_both():
    arrays = {"x": np.r_[X, X[Y == "p03"][:1]], "y": [*Y, "p04"]}
    with pytest.raises(InputError, match="same example under two labels.*set `copies` to drop") as error:
        from_embeddings(arrays)
    assert f"row {(Y == 'p03').argmax()} (class 'p03')" in str(error.value)
    assert "row 750 (class 'p04')" in str(error.value)
    store, notes = from_embeddings(arrays, copies="drop")
    assert sizes(store) == dict(pd.Series(Y).value_counts()) | {"p03": sum(Y == "p03") - 1}
    assert "Left out 2 of 751" in notes


def test_classes_are_checked_for_size_without_their_copies():
    with pytest.raises(InputError, match="a task needs 30 examples a class .* as few as 24"):
        from_embeddings({"x": X.repeat(2, 0), "y": Y.repeat(2)}, rows=30)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 1), st.sampled_from(["PNG", "BMP"])), max_size=6))
def test_copies_of_images_change_nothing_even_in_another_format(copies):
    files = photos(f"c{label}" for label in range(5))
    more = {f"c{c}/copy {at}.{form}": picture([c, n], form) for at, (c, n, form) in enumerate(copies)}
    (store, notes), (clean, _) = from_images(files | more), from_images(files)
    assert store.classes == clean.classes and (store.x == clean.x).all()
    assert f"left out {len(copies)} of" in notes if copies else not notes


def test_a_folder_copied_under_another_name_is_named_and_can_be_left_out():
    folder = write_files(Path("photos"), photos(["gull", "tern", "wren"]))
    shutil.copytree(folder / "gull", folder / "seagull")
    with pytest.raises(InputError, match=r"seagull/0.png \(class 'seagull'\).*two labels"):
        from_images(folder)
    store, notes = from_images(folder, copies="drop")
    assert sizes(store) == {"tern": 2, "wren": 2} and "leaves nothing of" in notes


def test_real_cifar_has_two_images_under_two_labels(real_data):
    store, notes = from_images(real_data / "cifar100-100-per-class.zip", copies="drop")
    assert {name for name, size in sizes(store).items() if size < 100} == {"otter", "seal", "baby", "girl"}
    assert "Left out 4 of 10,000" in notes


def test_real_omniglot_keeps_its_characters_and_tests_on_its_evaluation_alphabets(real_data):
    store, notes = from_images(real_data / "omniglot.zip")
    assert len(store.classes) == 1623 and len(store.class_ids("test")) == 659
    assert sizes(store)["Braille/character01"] == 19 and "left out 1 of 32,460" in notes
