"""The reference results are whole, and the docs say what they hold."""

import re
from functools import cache

import pytest
import yaml
from builders import ROOT
from own_data import planned

from metarepro.evidence.columns import LABELS
from metarepro.evidence.intervals import interval
from metarepro.evidence.leads import scores_of
from metarepro.locations import PRESETS, REFERENCE
from metarepro.reporting.claims_markdown import claims_markdown
from metarepro.reporting.table_files import read_tables
from metarepro.targets.catalogue import load_config

FOLDERS = sorted(path.parent.name for path in REFERENCE.glob("*/config.yaml"))


@cache
def tables(folder):
    return read_tables(REFERENCE / folder)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_is_listed_and_has_the_rows_of_its_config(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = yaml.safe_load((REFERENCE / folder / "config.yaml").read_bytes())
    assert load_config(settings, PRESETS).name == folder
    assert tables(folder) and f"`{folder}`" in (REFERENCE / "README.md").read_text()
    # A user's table cannot be planned without its file.
    if "datasets" not in settings:
        cells = planned(settings).cells
        for target, table in tables(folder).items():
            labels = [label for label in LABELS if all(label in cell.labels for cell in cells[target])]
            wanted = {tuple(cell.labels[label] for label in labels) for cell in cells[target]}
            assert set(table[labels].itertuples(index=False)) == wanted, target


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_seed_diverged_and_kept_scores_give_their_rows_statistics(folder):
    for table in tables(folder).values():
        assert not table["diverged"].any()
        for _, row in table.iterrows():
            if (scores := scores_of(row)) is not None:
                assert [scores["value"].mean(), interval(scores)] == pytest.approx([row["mean"], row["ci95"]], rel=1e-4)


def test_every_cell_of_table_3_is_within_a_quarter_of_the_papers_or_better():
    published = tables("sine")["lava_sine"].dropna(subset="paper")
    assert len(published) == 30 and (published["mean"] < 1.25 * published["paper"]).all()
    assert (published["steps"] == 100_000).all() and (published["n"] == 5).all()


@pytest.mark.parametrize("short", [True, False])
def test_the_tables_of_claims_are_those_of_the_reference_results(short):
    page = (ROOT / "docs/reproduction.md").read_text()
    folders = re.search(r"claims_markdown results/reference/\{(.*?)\}", page)[1].split(",")
    assert claims_markdown((REFERENCE / name for name in folders), short) in page
