"""Each measured number in the docs' prose is the one cell of the reference results that it stands for."""

import re
from functools import cache

import pytest
from builders import ROOT
from hypothesis import given
from hypothesis import strategies as st

from metarepro.config.loading import read_preset
from metarepro.evidence.leads import lead
from metarepro.locations import PRESETS, REFERENCE
from metarepro.reporting.table_files import with_scores

# Decimals, thousands and percentages. Small whole numbers are settings, such as shots and seeds.
NUMBER = re.compile(r"[−+]?\b(?:\d+\.\d+|\d{1,3}(?:,\d{3})+|(?<=[−+])\d+|(?<=± )\d+|\d+(?=%))")
NOT_PROSE = re.compile(r"\]\(.*?\)|`.*?`|\b9[05]% interval|^\| claim \|.*\n(\|.*\n)*", re.MULTILINE)
SHOTS = (5, 10, 20)


@cache
def table(name):
    return with_scores(REFERENCE / f"{name}.csv")


def row(name, **labels):
    rows = table(name)
    ((_, found),) = rows[(rows[list(labels)] == list(labels.values())).all(axis=1)].iterrows()
    return found


def sine(method, shots):
    return row("sine/lava_sine", method=method, shots=shots)


def cifar(method, shots, folder="cifar_fs"):
    return row(f"{folder}/tasml_accuracy", method=method, shots=shots)


def gain(of):
    return of[["gain", "gain_ci95"]].dropna()


def headlines():
    yield from (sine("lava", shots)[column] for column in ("mean", "paper") for shots in SHOTS)
    for shots in (1, 5):
        yield from gain(cifar("tasml", shots))
    yield float(re.search(r"\| lava, sine \| \S+ \| (\S+)×", (ROOT / "docs/performance.md").read_text())[1])


def sines():
    rows = table("sine/lava_sine")
    yield from 100 * (rows["mean"] / rows["paper"] - 1).nlargest(2)
    yield from sine("platipus", 20)[["mean", "paper"]]
    yield from (sine("ridge", shots)["mean"] for shots in SHOTS)
    yield (largest := table("sine/lava_noise")["support"].max())
    for method in ("lava", "hypernetwork", "cavia"):
        yield row("sine/lava_noise", method=method, support=largest, metric="mse_increase")["mean"]


def other_regression_tasks():
    for dataset in ("polynomial", "mass_spring", "double_pendulum", "multi_mass_spring", "air_quality"):
        for method in ("lava", "cavia", "maml", "ridge", "no_adaptation"):
            yield row("regression/lava_regression", dataset=dataset, method=method)["mean"]


def omniglot(method):
    return row("omniglot/lava_images", method=method)


def images():
    on_omniglot, on_cifar = table("omniglot/lava_images"), table("cifar_fs_images/lava_images")
    yield from (*on_omniglot["steps"].unique(), *on_cifar["steps"].unique())
    for method in on_omniglot.sort_values("mean", ascending=False)["method"]:
        yield omniglot(method)["mean"]
        if method != "lava":
            yield from lead(omniglot("lava"), omniglot(method))
        yield from on_cifar[on_cifar["method"] == method]["mean"]


def why_film_is_weak():
    with_film = {"lava_images.class_context": "null"}
    for method in ("lava", "cavia"):
        yield from lead(omniglot(method), row("omniglot/context", method=method, **with_film))


def against_simple_baselines():
    for method in ("ls", "tasml", "centroid", "logistic", "protonet", "plda", "plda_protonet"):
        for shots in (1, 5):
            yield cifar(method, shots)["mean"]
            yield from gain(cifar(method, shots))
    for shots in (1, 5):
        yield from lead(cifar("plda_protonet", shots), cifar("centroid", shots))


def kernel(name, parameter):
    return row("cifar_fs/tasml_kernels", kernel=name, parameter=parameter, step=300)


def ablations():
    usual, gaussian = cifar("tasml", 5), kernel("gaussian", 50)
    yield from gain(gaussian)
    for without in ("beta_2", "beta_1"):
        yield from lead(usual, row("cifar_fs/tasml_beta", **{without: 0}))
    for top_m in (100, 30_000):
        yield from lead(usual, row("cifar_fs/tasml_top_m", top_m=top_m))
    for other in [("laplace", 50), ("linear", 1), ("gaussian", 5), ("gaussian", 200)]:
        yield from lead(gaussian, kernel(*other))


def controls():
    for method in ("tasml", "tasml_nearest", "tasml_random", "tasml_released"):
        yield from (cifar(method, shots, "cifar_fs_ablations")["gain"] for shots in (1, 5))
    for method, column in [("tasml_maml", "gain"), ("lava", "mean"), ("tasml_lava", "mean")]:
        yield row("cifar_fs_ablations/tasml_learners", method=method)[column]


def on_real_tables():
    baselines, coverage = read_preset("paper", PRESETS)["lava_tables"]["baselines"], []
    for folder in ("gapminder", "parkinsons", "beijing"):
        for _, rows in table(f"{folder}/lava_regression").groupby("dataset"):
            ranked = rows.sort_values("validation")
            is_baseline = ranked["method"].isin(baselines)
            learner, baseline = ranked[~is_baseline].iloc[0], ranked[is_baseline].iloc[0]
            yield from (learner["mean"], baseline["mean"], *lead(learner, baseline), 100 * learner["coverage"])
            coverage += list(100 * rows["coverage"].dropna())
    yield from (min(coverage), max(coverage))


PASSAGES = {
    ("README.md", "Headline results"): headlines,
    ("docs/reproduction.md", "Sines"): sines,
    ("docs/reproduction.md", "Other regression tasks"): other_regression_tasks,
    ("docs/reproduction.md", "Images"): images,
    ("docs/reproduction.md", "Why FiLM makes LAVA weak"): why_film_is_weak,
    ("docs/reproduction.md", "Against simple baselines"): against_simple_baselines,
    ("docs/reproduction.md", "Ablations"): ablations,
    ("docs/reproduction.md", "Controls"): controls,
    ("docs/tables.md", "On real tables"): on_real_tables,
}


def quoted(page):
    """By heading."""
    _, *parts = re.split(r"^#+ (.*)\n", NOT_PROSE.sub("", (ROOT / page).read_text()), flags=re.MULTILINE)
    return {heading: NUMBER.findall(text) for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def agrees(text, value):
    half_a_digit = 0.5 * 10 ** -len(text.partition(".")[2])
    return abs(float(text.replace("−", "-").replace(",", "")) - value) <= half_a_digit * (1 + 1e-6)


@pytest.mark.parametrize(("page", "heading"), PASSAGES)
def test_a_passage_quotes_its_cells_in_order_to_the_last_digit(page, heading):
    pairs = list(zip(quoted(page)[heading], PASSAGES[page, heading](), strict=True))
    assert pairs and [(text, value) for text, value in pairs if not agrees(text, value)] == []


def test_no_passage_of_the_reproduction_is_left_out():
    page = "docs/reproduction.md"
    assert {(page, heading) for heading, numbers in quoted(page).items() if numbers} <= PASSAGES.keys()


@given(st.integers(1, 99))
def test_a_value_agrees_with_only_one_quotation(hundredths):
    assert [other for other in range(1, 100) if agrees(f"0.{other:02}", hundredths / 100 + 0.004)] == [hundredths]
