"""The README's and the tutorial's commands run, and the docs' links lead somewhere."""

import re
import shlex
import shutil
from functools import partial

import numpy as np
import yaml
from builders import ROOT
from checkouts import TINY_LAVA
from own_data import shops

import metarepro
from metarepro.config.loading import merged
from metarepro.locations import PRESETS, REFERENCE

README = (ROOT / "README.md").read_text()


def examples(language, page=README):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_readmes_commands_and_code_run(checkout, monkeypatch):
    """Those on a preset take minutes to days, so they run as dry runs. CI runs `make` itself."""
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


def test_the_tutorial_runs_on_a_small_budget(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(real_data / "gapminder.tsv", ".")
    small = {"lava": TINY_LAVA | {"seeds": 1, "methods": ["gp"], "validation_tasks": 100}}
    monkeypatch.setattr(metarepro, "compare", partial(metarepro.compare, config=small, cores=2))
    exec("\n".join(examples("python", (ROOT / "docs/tutorial.md").read_text())), names := {})
    answer = names["answer"]
    assert len(answer) == 7 and answer["predicted"].between(answer["low"], answer["high"], "neither").all()
    assert (answer["predicted"] - answer["lifeExp"]).abs().mean() < 2


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), PRESETS / "README.md", REFERENCE / "README.md"]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            assert (path := page.parent / target if target else page).exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(path), f"{page.name}: {target}#{anchor}"
