"""The README's commands run, and the docs agree with the code and with the reference results."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import ROOT
from checkouts import TINY_LAVA
from own_data import shops

from metarepro.config.loading import merged
from metarepro.locations import PRESETS
from metarepro.reporting.claims_markdown import claims_markdown
from metarepro.targets.catalogue import load_config

README = (ROOT / "README.md").read_text()
REFERENCE = ROOT / "results/reference"


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_readmes_commands_and_code_run(checkout, monkeypatch):
    """Those on a preset take minutes to days, so they run as dry runs. `.ci/run` runs `make` itself."""
    monkeypatch.chdir(checkout.folder)
    table = shops(tasks=12, least=60).set_axis(["station", "SO2", "TEMP", "PM2.5"], axis=1)
    table.assign(TEMP=np.arange(len(table)) % 7).to_csv("air.csv")
    table[:15].assign(TEMP=3).to_csv("new_station.csv")
    tiny = {"lava": TINY_LAVA | {"seeds": 1, "shots": [10], "methods": ["gp"]}}
    (example,) = examples("yaml")
    (checkout.folder / "mine.yaml").write_text(yaml.safe_dump(merged(yaml.safe_load(example), tiny)))
    for line in "".join(examples("sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "metarepro":
            is_short = "mine.yaml" in arguments or arguments[0] == "plan"
            checkout.metarepro(*([] if is_short else ["--dry-run"]), *arguments)
        else:
            assert line.split("#")[0].strip() in ("make", "make test", "source .venv/bin/activate", "pip install .")
    assert "Which method won" in (checkout.folder / "results/mine/report.html").read_text()
    names = {}
    exec("\n".join(examples("python")), names)
    assert names["predicted"].notna().sum() == 5


def test_the_table_of_claims_is_that_of_the_reference_results():
    page = (ROOT / "docs/reproduction.md").read_text()
    folders = re.search(r"claims_markdown results/reference/\{(.*?)\}", page)[1].split(",")
    assert claims_markdown(REFERENCE / name for name in folders) in page


@pytest.mark.parametrize("page", ["README.md", "docs/reproduction.md"])
def test_quoted_scores_are_those_of_a_reference_table(page):
    """Every `a ± b`, and every number below 1, to the digits shown. The table of claims has a test of its own."""
    text = re.sub(r"\| claim \|.*?\n\n", "", (ROOT / page).read_text(), flags=re.DOTALL)
    rows = pd.concat(pd.read_csv(path) for path in REFERENCE.glob("*/*.csv") if path.stem != "lava_sine_fits")

    def rounds_to(column, shown):
        return (rows[column] - float(shown)).abs() <= 0.501 * 10.0 ** -len(shown.split(".")[1])

    spreads = [("paper", "paper_std")]
    spreads += [("mean", "ci95"), ("mean", "episode_ci95"), ("gain", "gain_ci95"), ("gain", "gain_episode_ci95")]
    quoted = re.findall(r"(-?\d+\.\d+) ± (\d+\.\d+)|(?<![\d.])(0\.\d+)", text)
    assert len(quoted) > 5
    for centre, spread, lone in quoted:
        found = [rounds_to(a, lone) if lone else rounds_to(a, centre) & rounds_to(b, spread) for a, b in spreads]
        assert np.any(found), lone or f"{centre} ± {spread}"


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in REFERENCE.glob("*/config.yaml")), ids=lambda path: path.name
)
def test_a_reference_folder_has_a_valid_config_a_table_and_a_command(folder):
    assert load_config(yaml.safe_load((folder / "config.yaml").read_bytes()), PRESETS).name == folder.name
    assert list(folder.glob("*.csv")) and f"`{folder.name}`" in (REFERENCE / "README.md").read_text()


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), PRESETS / "README.md", REFERENCE / "README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
