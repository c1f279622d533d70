"""The verdicts on the papers' claims, and the winners on a user's data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from summaries import summary

from metarepro.config.loading import merged, read_preset
from metarepro.evidence.claims import NOT_SUPPORTED, SUPPORTED, TOO_LITTLE, UNEQUAL
from metarepro.locations import PRESETS
from metarepro.planning.plan import Plan
from metarepro.reporting.claims_markdown import claims_markdown
from metarepro.reporting.findings import DEPARTURE, findings
from metarepro.reporting.table_files import read_tables
from metarepro.reporting.winners import contests
from metarepro.targets.catalogue import CLAIMS
from metarepro.targets.lava.sine import SINE
from metarepro.targets.tasml.beta import BETA
from metarepro.targets.tasml.top_m import TOP_M

ON_LEO = {"dataset": "leo_mini", "method": "tasml", "metric": "accuracy"}


def judged(folder, own_datasets=()):
    return [finding for found in findings(read_tables(folder / "tables"), own_datasets).values() for finding in found]


def verdicts(folder):
    return [finding.check.verdict for finding in judged(folder)]


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        ({"mean": 1.3}, SUPPORTED),
        ({"mean": 1.1}, TOO_LITTLE),
        ({"mean": 0.9}, TOO_LITTLE),
        ({"mean": 0.7}, NOT_SUPPORTED),
        ({"mean": 9, "ci95": np.nan, "n": 1}, TOO_LITTLE),
        ({"mean": 9, "diverged": 1}, TOO_LITTLE),
        ({"mean": np.nan, "ci95": np.nan, "diverged": 5}, TOO_LITTLE),
    ],
)
def test_the_weakest_comparison_decides(tmp_path, rival, verdict):
    not_in_the_paper = {"method": "ridge", "mean": 0.01}
    summary(tmp_path, "lava_sine", [{}, {"method": "maml", "mean": 5}, {"method": "cavia"} | rival, not_in_the_paper])
    (finding,) = judged(tmp_path)
    assert (finding.check.verdict, finding.comparisons, finding.check.rows[1]["method"]) == (verdict, 2, "cavia")


@pytest.mark.parametrize(
    ("mean", "verdict"), [(80, SUPPORTED), (77.5, SUPPORTED), (77, TOO_LITTLE), (76, NOT_SUPPORTED)]
)
def test_a_published_number_is_reached_within_twice_its_spread(tmp_path, mean, verdict):
    summary(tmp_path, "tasml_accuracy", [{"mean": mean}], **ON_LEO, paper=78, paper_std=0.5)
    summary(tmp_path, "lava_sine", [{"mean": 100 - mean}], paper=22, paper_std=0.5)
    assert verdicts(tmp_path) == [verdict, verdict]


def test_tables_that_agree_with_the_papers_support_every_claim(tmp_path):
    def table(target, columns, rows, **shared):
        summary(tmp_path, target, [dict(zip([*columns, "mean"], row, strict=True)) for row in rows], ci95=0, **shared)

    leo, beside = ON_LEO, {"paper": 78.22, "paper_std": 0.47}
    table("tasml_accuracy", ["method"], [("ls", 77), ("tasml", 78.22), ("centroid", 76)], **leo, **beside)
    table("tasml_top_m", ["top_m"], [(m, mean) for m, (mean, _) in TOP_M["leo_mini"].items()], **leo)
    table("tasml_beta", ["beta_1", "beta_2"], [(*b, m) for b, (m, _) in BETA["leo_mini"].items()], **leo)
    starts = [("random", 0, 50), ("random", 9, 78), ("pretrained", 0, 77), ("pretrained", 9, 78.2)]
    table("tasml_random_init", ["start", "step"], starts, **leo)
    kernels = [("gaussian", 5, 9, 77.6), ("gaussian", 50, 9, 78), ("linear", 1, 9, 77), ("linear", 1, 0, 79)]
    table("tasml_kernels", ["kernel", "parameter", "step"], kernels, **leo)
    table("tasml_outer_loss", ["outer_loss"], [("least_squares", 77), ("cross_entropy", 76)], **leo | {"method": "ls"})
    table("tasml_rate", ["bank"], [(16, 1), (256, 0.49)], method="tasml")
    table("lava_sine", ["method"], [(m, row[0][0]) for m, row in SINE.items()], paper=0.047, paper_std=0.02)
    noise = [("lava", 5, 9), ("lava", 99, 0.1), ("cavia", 99, 0.1), ("hypernetwork", 5, 1), ("hypernetwork", 99, 1)]
    table("lava_noise", ["method", "support"], noise, metric="mse_increase")
    spreads = [("lava", "variance", 1), ("cavia", "variance", 2), ("cavia", "squared_bias", 0)]
    table("lava_variance", ["method", "metric"], spreads)
    table("lava_regression", ["method"], [("lava", 1), ("maml", 2)], dataset="omnipush")
    images = [("lava", 1, 46.69), ("anil", 1, 45.94), ("bmaml", 1, 42.43), ("lava", 5, 61.51), ("maml", 5, 63.19)]
    table("lava_images", ["method", "shots"], images, metric="accuracy", paper=46.69, paper_std=1.45)
    times = [("lava", 1, "mse", 1), ("cavia", 6, "mse", 2), ("lava", 1, "seconds", 5.5), ("cavia", 6, "seconds", 6)]
    for target in ("lava_time_degree", "lava_time_support"):
        table(target, ["method", "inner_steps", "metric"], [*times, ("cavia", 1, "seconds", 1)], degree=3)
    assert {finding.claim for finding in judged(tmp_path)} == set(CLAIMS)
    assert set(verdicts(tmp_path)) == {SUPPORTED}

    table("tasml_rate", ["bank"], [(16, 1), (256, 0.51)], method="tasml")
    table("tasml_top_m", ["top_m"], [(100, 77.5), (500, 78), (1000, 79.5)], **leo)
    failed = [finding.claim.target for finding in judged(tmp_path) if finding.check.verdict == NOT_SUPPORTED]
    assert failed == ["tasml_top_m", "tasml_rate"]


def test_other_data_and_other_budgets_are_never_a_plain_reproduction(tmp_path):
    rows = [{"method": "ls"}, {"gain": 1, "gain_ci95": 0.2, "baseline": "ls"}]
    datasets = {"leo_mini": "", "leo_tiered": "Not the paper's settings: bank 9.", "cifar_fs": "", "birds": ""}
    rows = [row | {"dataset": name, "note": note} for name, note in datasets.items() for row in rows]
    summary(tmp_path, "tasml_accuracy", rows, **ON_LEO)
    summary(tmp_path, "lava_variance", [{}, {"method": "cavia"}], metric="variance", steps=600)
    caveats = [finding.caveat for finding in judged(tmp_path, ["birds"])]
    assert caveats == ["", "at other settings", "on other data", "at other settings"]


def contest(folder, target, rows, **shared):
    (found,) = contests({target: summary(folder, target, rows, dataset="mine", **shared)}, ["mine"])
    return found


@pytest.mark.parametrize(
    ("gain", "width", "headline"),
    [
        (200, 50, "lava wins, beyond noise."),
        (20, 50, "lava wins, but its lead over pooled_offset may be noise."),
        (200, np.nan, "lava wins, but its lead over pooled_offset may be noise."),
        (0, 50, "A simple baseline wins: pooled_offset, but its lead over lava may be noise."),
        (-200, 50, "A simple baseline wins: pooled_offset, beyond noise."),
    ],
)
def test_the_winner_on_a_table_is_judged_by_its_lead(tmp_path, gain, width, headline):
    rows = [
        {"mean": 2000 - gain, "ci95": width},
        {"method": "pooled_offset", "mean": 2000},
        {"method": "support_mean", "mean": 5000},
    ]
    found = contest(tmp_path, "lava_regression", rows)
    assert found.headline.replace(" and support_mean", "") == headline
    assert found.rivals[0].lead.mean == pytest.approx(abs(gain), abs=1)


def test_a_win_is_beyond_noise_only_against_every_method(tmp_path):
    rows = [{}, {"method": "cavia", "mean": 2}, {"method": "maml", "mean": 3, "ci95": 5}]
    assert contest(tmp_path, "lava_regression", rows).headline == "lava wins, but its lead over maml may be noise."


def test_neither_a_leak_nor_a_diverged_method_wins(tmp_path):
    gains = {"tasml_released": 9, "tasml": 2, "tasml_nearest": 1.9, "raw": -3}
    rows = [{"method": m, "mean": 70 + g, "baseline": "ls"} for m, g in gains.items()]
    rows += [{"method": "ls", "mean": 70}, failed := {"method": "maml", "mean": np.nan, "diverged": 5, "n": 0}]
    found = contest(tmp_path, "tasml_accuracy", rows, metric="accuracy", ci95=0.3)
    assert found.headline == "tasml wins, but its lead over tasml_nearest may be noise." and found.diverged == ["maml"]
    assert {rival.row["method"]: rival.margin for rival in found.rivals} == {
        "tasml_nearest": "0.10 ± 0.42 points",
        "raw": "5.00 ± 0.42 points",
        "ls": "2.00 ± 0.42 points",
    }
    assert contest(tmp_path, "tasml_accuracy", [rows[0], failed]).headline == "No method has a fair, finite score."


@pytest.mark.parametrize("column", ["budget", "trials"])
@pytest.mark.parametrize("mean", [60, 95])
def test_unequal_budgets_give_no_verdict_either_way(tmp_path, column, mean):
    shared = {"dataset": "omniglot", "metric": "accuracy", "budget": 4000, "trials": 1}
    summary(tmp_path, "lava_images", [{"mean": mean, column: 38_000}, {"method": "bmaml", "mean": 88}], **shared)
    (finding,) = judged(tmp_path)
    assert finding.check.verdict == UNEQUAL and "lava had 38,000 t" in finding.check.ours


def test_tasml_is_set_against_the_best_simple_baseline_at_equal_trials(tmp_path):
    rows = [{"method": "centroid", "mean": 71}, {"method": "logistic", "mean": 60}]
    rows += [{"method": name, "mean": 70, "budget": 9, "trials": 5} for name in ("protonet", "tasml_tuned")]
    summary(tmp_path, "tasml_accuracy", [*rows, {"mean": 99, "budget": 9, "trials": 1}], **ON_LEO)
    (finding,) = judged(tmp_path)
    assert finding.check.verdict == NOT_SUPPORTED
    assert [row["method"] for row in finding.check.rows] == ["tasml_tuned", "centroid"]


@pytest.mark.parametrize(
    ("budgets", "headline"),
    [
        ({"lava": (900, 1), "maml": (100, 1)}, "unequal: lava had 900 training tasks, and maml 100."),
        ({"lava": (100, 1), "maml": (900, 1)}, "unequal: maml had 900 training tasks, and lava 100."),
        ({"lava": (100, 3), "maml": (100, 1)}, "unequal: lava had 3 tuning trials, and maml 1."),
        ({"lava": (100, 1), "maml": (100, 3)}, "lava wins, beyond noise."),
        ({"lava": (100, 3), "pooled_mlp": (np.nan, np.nan)}, "lava wins, beyond noise."),
        ({"tasml_tuned": (9, 5), "tasml_nearest": (9, 1), "ls": (9, 1), "ls_tuned": (9, 5)}, "wins, beyond noise."),
        ({"tasml_tuned": (9, 5), "ls": (9, 1)}, "unequal: tasml_tuned had 5 tuning trials, and ls 1."),
    ],
)
def test_unequal_budgets_give_no_winner(tmp_path, budgets, headline):
    rows = [
        {"method": method, "mean": 1 + place, "budget": tasks, "trials": trials}
        for place, (method, (tasks, trials)) in enumerate(budgets.items())
    ]
    assert contest(tmp_path, "lava_regression", rows).headline.endswith(headline)


def test_a_table_without_its_scores_gives_no_lead_an_interval(tmp_path):
    summary(tmp_path, "lava_sine", [{}, {"method": "maml", "mean": 5}])
    assert verdicts(tmp_path) == [SUPPORTED]
    (tmp_path / "tables/lava_sine.scores.parquet").unlink()
    assert verdicts(tmp_path) == [TOO_LITTLE]


def test_the_papers_settings_do_not_come_from_the_editable_preset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paper = read_preset("paper", presets := Path(shutil.copytree(PRESETS, tmp_path / "config")))

    def departures():
        plan = Plan(read_preset("paper", presets), presets)
        cells = {
            name: next(c for c in plan.cells[name] if c.paper)
            for name in ("lava_sine", "lava_images", "tasml_accuracy")
        }
        return [note for cell in cells.values() for note in cell.description()["notes"] if DEPARTURE in note]

    assert not departures()
    (presets / "paper.yaml").write_text(
        json.dumps(merged(paper, dict.fromkeys(["lava", "lava_images", "tasml"], {"batch": 3})))
    )
    assert [note.split(": ", 1)[1] for note in departures()] == [f"batch 3 (paper: {n})." for n in (10, 4, 12)]


def test_a_claims_one_row_names_where_verdicts_differ_and_the_first_folder_speaks(tmp_path):
    def rows(shots, rival):
        return [{"shots": shots}, {"shots": shots, "method": "cavia", "mean": rival}]

    for name, table in [("new", rows(5, 2) + rows(10, 0.5)), ("old", rows(5, 0.5) + rows(20, 2))]:
        (tmp_path / name).mkdir()
        summary(tmp_path / name, "lava_sine", table)
    (tmp_path / "old/tables/lava_sine.scores.parquet").unlink()
    lines = claims_markdown([tmp_path / "new/tables", tmp_path / "old/tables"], short=True).splitlines()[2:]
    (line,) = (line for line in lines if "not run" not in line)
    assert len(lines) == len(CLAIMS) and line.split(" | ")[1:] == [
        "supported (sine, 5 shots); not supported (sine, 10 shots); too little evidence: no interval (sine, 20 shots)",
        "2 of 3",
        "sine |",
    ]
