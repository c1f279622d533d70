import numpy as np
import pytest
import torch
from builders import CPU, embedding_store
from hypothesis import given
from hypothesis import strategies as st

from metarepro.data.stores import labelled
from metarepro.data.tasks.episodes import Episodes
from metarepro.errors import InputError
from metarepro.randomness import distinct, stream


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return embedding_store(tmp_path_factory.mktemp("store"))


def episodes(store, ways=5, shots=2, queries=3):
    return Episodes(store=store, ways=ways, shots=shots, queries=queries, device=CPU, precision=None)


@given(
    ways=st.integers(2, 6), shots=st.integers(1, 9), queries=st.integers(1, 15), split=st.sampled_from(labelled.SPLITS)
)
def test_an_episode_repeats_no_image_and_keeps_to_its_split(store, ways, shots, queries, split):
    source = episodes(store, ways, shots, queries)
    class_of_row = np.repeat(np.arange(24), source.data.sizes)
    recipes = source.sample(stream(0), 10, split)
    for recipe in [*recipes, source.with_all_queries(recipes[0])]:
        rows, labels = recipe.T
        assert len(set(rows)) == len(rows)
        assert set(class_of_row[rows]) <= set(source.data.class_ids(split))
        assert len(set(zip(class_of_row[rows], labels, strict=True))) == len(set(class_of_row[rows])) == ways
        assert np.bincount(labels[: ways * shots]).tolist() == [shots] * ways
    assert len(rows) == source.data.sizes[np.unique(class_of_row[rows])].sum()
    assert len(np.unique(recipes, axis=0)) == 10


def test_build_gathers_the_rows_and_labels_of_a_recipe(store):
    source = episodes(store)
    recipes = source.sample(stream(0), 2, "val")
    x, y = (torch.cat(parts, 1) for parts in zip(*source.build(torch.from_numpy(recipes)), strict=True))
    assert (x.numpy() == source.data.x[recipes[..., 0]]).all() and (y.argmax(-1).numpy() == recipes[..., 1]).all()


def test_every_ordered_choice_is_equally_likely():
    choices, counts = np.unique(distinct(stream(0), np.full(60_000, 5), 3), axis=0, return_counts=True)
    assert len(choices) == 60 and abs(counts - 1000).max() < 130


def test_streams_differ_in_every_part_of_their_key():
    keys = [(0,), (0, 0), (1,), (0, "a"), (0, "b"), (0, "a", 0), (0, "a", 1)]
    assert len({stream(*key).random() for key in keys}) == len(keys)


def test_too_few_classes_and_small_classes_are_named_in_one_message(store):
    with pytest.raises(InputError, match=r"val split has 6 classes.*needs 7.*needs 25 examples.*'class0'"):
        labelled.LabelledSet(store).require_episodes(7, 25)
    with pytest.raises(InputError, match="val split has 6 classes, and a task needs 7"):
        episodes(store, ways=7).sample(np.random.default_rng(0), 1, "val")


def test_a_zero_embedding_is_refused():
    with pytest.raises(InputError, match="1 embeddings are zero"):
        labelled.unit_length(np.array([[1.0, 0], [0, 0]]))
