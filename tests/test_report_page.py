"""The report, as a browser shows it and as the workflow builds it."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from builders import noise_image, write_files
from checkouts import TINY_IMAGES, TINY_LAVA, TINY_TASML
from summaries import summary

from metarepro.evidence.wording import METHOD_NAMES
from metarepro.locations import REFERENCE
from metarepro.registry import LEARNERS
from metarepro.reporting.figures import draw
from metarepro.reporting.latex import latex_text
from metarepro.reporting.report import render
from metarepro.reporting.style import METHOD_LOOKS, method_looks
from metarepro.reporting.table_files import read_table
from metarepro.reporting.text_tables import write_text_tables
from metarepro.reporting.winners import SIMPLE_BASELINES
from metarepro.targets.catalogue import TARGETS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
SECTIONS = {name: {key: getattr(one, key) for key in ("title", "caption", "typeset")} for name, one in TARGETS.items()}
CAPTIONS = {name: target.caption for name, target in TARGETS.items()}
AWKWARD_NAMES = ["<b>&_%$1", "=1+1"]
# The report allows no script, so a page around it does the looking.
INSPECTOR = """<!DOCTYPE html><iframe src="report.html" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    figures: all('.target figure img').map(one => [one.closest('section').id, one.naturalWidth, one.clientHeight]),
    opening: page.querySelector('section').id,
    places: all('#winners h3').map(heading => heading.innerText),
    text: page.body.innerText,
  })"></iframe>"""


def in_browser(folder):
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", "allow-file-access-from-files", "dump-dom"]
    flags += [f"user-data-dir={folder / 'profile'}", *(["no-sandbox"] if os.geteuid() == 0 else [])]
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), (folder / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A table and a figure for every target. The data sets of `lava_regression` are a user's."""
    folder = tmp_path_factory.mktemp("results")
    pair = [{"mean": 0.5, "gain": 0.5, "gain_ci95": 0.1, "baseline": "cavia"}, {"method": "cavia"}]

    def swept(column, values, *metrics):
        return [row | {column: v, "metric": m} for row in pair for v in values for m in metrics or ["mse"]]

    curve = [pair[0] | {"method": "tasml", "step": step} for step in (0, 9)]
    timing = [row | {"degree": 3} for row in swept("inner_steps", [1, 6], "seconds", "mse")]
    own = [pair[0] | {"baseline": "pooled_mlp"}, {"method": "pooled_mlp"}, {"method": "maml", "mean": np.nan}]
    rows = {
        "tasml_random_init": [row | {"start": "random"} for row in curve],
        "tasml_kernels": [row | {"kernel": "gaussian", "parameter": 50} for row in curve],
        "tasml_top_m": swept("top_m", [5]),
        "tasml_beta": [row | {"beta_2": 1} for row in swept("beta_1", [1])],
        "tasml_outer_loss": swept("outer_loss", ["least_squares"]),
        "tasml_rate": [{"method": "tasml", "bank": n, "metric": "excess_risk", "mean": 9 / n} for n in (8, 64)],
        "lava_noise": swept("support", [5, 50], "mse", "mse_noisy", "mse_increase"),
        "lava_sine_fits": [row | {"example": 1} for row in swept("x", [0, 1], "truth", "support", "prediction")],
        "lava_variance": swept("shots", [5, 10], "variance", "squared_bias", "prediction_variance"),
        "lava_time_degree": timing,
        "lava_time_support": timing,
        "lava_regression": [
            row | {"dataset": name, "note": f"{name} lost 3 rows to {name}."} for name in AWKWARD_NAMES for row in own
        ],
    }
    (folder / "figures").mkdir()
    for target, defined in TARGETS.items():
        summary(folder, target, rows.get(target, pair))
        draw(folder / f"tables/{target}.csv", defined.title, defined.figure, [folder / f"figures/{target}.png"])
    return folder


@pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")
def test_chromium_shows_every_figure_and_a_users_names_as_text(results, tmp_path):
    (tmp_path / "report.html").write_text(render(results, "mine", SECTIONS, AWKWARD_NAMES, True).page, encoding="utf-8")
    page = in_browser(tmp_path)
    assert [target for target, width, height in page["figures"] if width > 600 and height > 20] == list(TARGETS)
    assert page["opening"] == "answer" and page["places"] == [f"{name}, 5 shots" for name in AWKWARD_NAMES]
    for expected in [*CAPTIONS.values(), *(f"{name} lost 3 rows to {name}." for name in AWKWARD_NAMES)]:
        assert expected in page["text"]


def test_a_presets_report_opens_with_the_answer_and_judges_claims_only_if_asked(results):
    judged, unjudged = (
        render(results, "preset", {"lava_sine": SECTIONS["lava_sine"]}, [], verdicts).page for verdicts in (True, False)
    )
    for page in (judged, unjudged):
        assert (
            re.findall('<section[^>]* id="(.*?)"', page) == ["answer", "claims", "lava_sine"] and "+0.5 ± 0.14" in page
        )
        assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert ">supported</span>" in judged and not re.search("supported|evidence", unjudged.split("<body>")[1])
    opening = [page.split('<section id="claims"')[0].split("<body>")[1] for page in (judged, unjudged)]
    for page in opening:
        assert (
            "sine, 5 shots: LAVA is best, with mean squared error 0.5 ± 0.1. CAVIA is next" in page and "<img" in page
        )
    assert ">1 supported</span>" in opening[0] and "<table" not in opening[0]
    reference = read_table(REFERENCE / "sine/lava_sine.csv").set_index(["method", "shots"])["mean"]
    assert f"<td>LAVA</td><td>0.5</td><td>{reference['lava', 5]:.3g}</td><td>0.047</td>" in opening[1]


def test_a_tables_report_names_its_winner_and_nothing_that_was_not_run(results):
    page, answer = render(results, "mine", {"lava_regression": SECTIONS["lava_regression"]}, AWKWARD_NAMES, True)
    assert answer.splitlines()[1] == "=1+1, 5 shots: lava wins, beyond noise. It has mean squared error 0.5 ± 0.1."
    assert not re.search("tasml|no_adaptation|claim", re.sub('src=".*?"', "", page.split("<body>")[1]), re.IGNORECASE)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text_in_the_notes_of_figures_latex_and_csv(results, tmp_path, name):
    table, note = results / "tables/lava_regression.csv", f"{name} lost 3 rows to {name}."
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        draw(table, name, TARGETS["lava_regression"].figure, [tmp_path / "figure.svg", tmp_path / "figure.tex"])
    drawn = " ".join(text.text for text in ElementTree.parse(tmp_path / "figure.svg").findall(".//{*}text"))
    assert f"{name}, 5 shots" in drawn and "MAML" in drawn and note not in drawn and drawn.count(name) == 1
    assert latex_text(note) in (tmp_path / "figure.tex").read_text(encoding="utf-8")
    write_text_tables(table, name, tmp_path / "table.md", tmp_path / "table.tex")
    latex = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert latex_text(note) in latex and not re.search(r"<|(?<!\\)[%_]", latex.split("caption")[1].splitlines()[0])
    assert not re.search("(^|,)=", table.read_text(), re.MULTILINE)


def test_every_method_has_a_look_of_its_own():
    assert {*LEARNERS, *SIMPLE_BASELINES} <= METHOD_LOOKS.keys() == METHOD_NAMES.keys()
    methods = [*METHOD_LOOKS, *(f"tasml_{learner}" for learner in LEARNERS)]
    looks = method_looks([*methods, *(plugins := [f"plugin{number}" for number in range(40)]), "tasml_plugin1"])
    assert len(set(looks.values())) == len(looks)
    assert all(len({looks[name].colour for name in names}) == len(names) for names in (LEARNERS, plugins))


def test_reporting_imports_neither_torch_nor_snakemake():
    code = "import sys, metarepro.reporting.report, metarepro.reporting.figures; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "jinja2" in modules and not {"torch", "snakemake"} & set(modules)


def test_all_ends_with_a_report_that_follows_its_inputs(checkout):
    config = {"extends": "quick", "lava": TINY_LAVA | {"datasets": ["mixture"], "methods": ["cavia"]}}
    page = checkout.folder / "results/mine/report.html"
    *lines, headline, _, last = checkout.snakemake("all", config=config).splitlines()
    assert last == f"The report is at {page.resolve()}" and headline.startswith("mixture, 5 shots: ")
    assert len(lines) < 30 and not any("jobid" in line for line in lines)
    assert "verdict" not in page.read_text(encoding="utf-8").split("<body>")[1]
    assert checkout.rules_run("all", config=config) == set()

    checkout.snakemake("--report", "snakemake.zip", config=config)
    with zipfile.ZipFile(checkout.folder / "snakemake.zip") as archive:
        names = {name.rsplit("/", 1)[-1] for name in archive.namelist()}
        index = archive.read("snakemake/report.html").decode()
    assert {"lava_regression.png", "lava_regression.csv"} <= names
    assert index.count(CAPTIONS["lava_regression"][:40]) >= 2 and "two meta-learning methods" in index

    checkout.append("reporting/templates/report.css.jinja", "/* edited */")
    assert checkout.rules_run("all", config=config) == {"report_page"}
    assert "/* edited */" in page.read_text(encoding="utf-8")
    checkout.append("targets/lava/sine.py", "EDITED = 1\n")
    assert checkout.rules_run("all", "-n", config=config) == {"report_page"}


def test_a_users_awkward_names_break_no_command(checkout):
    images = {
        f"photos/{name} {c}/{n}.png": noise_image(at, c, n)
        for at, name in enumerate(AWKWARD_NAMES)
        for c in range(7)
        for n in range(3)
    }
    write_files(checkout.folder, images)
    unused = ["random_init", "top_m", "beta", "kernels", "outer_loss", "signature", "learners"]
    config = {f"tasml_{target}": {"datasets": []} for target in unused} | {
        "datasets": {AWKWARD_NAMES[0]: {"kind": "images", "path": "photos"}},
        "features": {"width": 4, "epochs": 1},
        "tasml": TINY_TASML | {"ways": 2, "queries": 2, "methods": ["raw"]},
        "tasml_rate": {"bank": [8, 16], "seeds": 2, "targets": 5},
        "lava_images": TINY_IMAGES | {"methods": ["anil"]},
    }
    checkout.snakemake("all", config=config)
    page = (checkout.folder / "results/mine/report.html").read_text(encoding="utf-8")
    assert "<h3>&lt;b&gt;&amp;_%$1, 1 shot</h3>" in page and "raw is the only method with a score." in page
