"""Gaps in a table's inputs cost no rows, and only training rows decide what fills them."""

import numpy as np
import pytest
import torch
from own_data import saved, shops, table_source

from metarepro.data.splits import TRAIN
from metarepro.data.stores.table import PLACES_FILE
from metarepro.errors import InputError
from metarepro.store.notes import read_notes


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_gaps():
    frame = shops()
    frame.loc[::4, "price"], frame.loc[::5, "day"] = np.nan, None
    return frame


def test_gaps_are_filled_from_training_rows_and_flagged():
    frame = with_gaps()
    frame.loc[1, "sales"] = np.nan
    source = table_source(saved(frame, folds=1))
    kept = frame.loc[np.load(source.table.folder / PLACES_FILE)]
    assert len(kept) == len(frame) - 1 and kept["sales"].tolist() == source.table.values[-1].tolist()
    training = kept["price"][np.repeat(source.parts == TRAIN, source.sizes)]
    price, no_price, *days, no_day = source.points(torch.arange(len(kept))).x.numpy().T
    np.testing.assert_allclose(price, ((kept["price"] - training.mean()) / training.std(ddof=0)).fillna(0), atol=1e-6)
    assert no_price.tolist() == kept["price"].isna().tolist() and no_day.tolist() == kept["day"].isna().tolist()
    assert (sum(days) + no_day == 1).all()
    assert read_notes(source.table.folder) == [
        "Dropped 1 of 375 rows for missing values: sales 1.",
        "Gaps in inputs are filled from training rows, and flagged: price 94, day 75.",
    ]


def test_gaps_hide_neither_copies_nor_a_sequence():
    frame = with_gaps().assign(price=lambda rows: rows["price"].where(rows["shop"] == "s00"))
    with pytest.raises(InputError, match="repeat another row"):
        table_source(saved(frame.loc[[*frame.index, *frame.index[50:150]]]))
    with pytest.raises(InputError, match="follow one another"):
        table_source(saved(with_gaps().assign(sales=np.arange(375))))
