"""The verdicts on the papers' claims, and the winners on a user's data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from summaries import summary

from metarepro.evidence.claims import NOT_SUPPORTED, SUPPORTED, TOO_LITTLE
from metarepro.evidence.intervals import interval
from metarepro.evidence.leads import lead
from metarepro.reporting.findings import findings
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


@given(arrays(float, (3, 6), elements=st.floats(0, 100)), st.sampled_from([("accuracy", 1), ("mse", -1)]))
def test_a_leads_interval_is_never_narrower_than_the_paired_one(scores, scale):
    (metric, sign), scores = scale, [pd.Series(tasks) for tasks in scores]
    rows = [{"method": name, "mean": s.mean(), "ci95": interval(s)} for name, s in zip("abc", scores, strict=True)]
    for row, tasks in zip(rows[1:], scores[1:], strict=True):
        row |= {"baseline": "a", "gain": sign * (tasks - scores[0]).mean(), "gain_ci95": interval(tasks - scores[0])}
    table = pd.DataFrame(rows).assign(metric=metric)
    for first, second in [(0, 1), (1, 0), (1, 2), (2, 1)]:
        found, paired = lead(table.iloc[first], table.iloc[second]), sign * (scores[first] - scores[second])
        assert found.mean == pytest.approx(paired.mean(), abs=1e-9) and found.ci95 >= interval(paired) - 1e-9
        assert 0 not in (first, second) or found.ci95 == pytest.approx(interval(paired), abs=1e-9)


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
    table("tasml_accuracy", ["method"], [("ls", 77), ("tasml", 78.22)], **leo, **beside)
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
def test_the_winner_on_a_table_is_judged_by_its_paired_gain(tmp_path, gain, width, headline):
    rows = [
        {"mean": 2000 - gain, "gain": gain, "gain_ci95": width, "baseline": "pooled_offset"},
        {"method": "pooled_offset", "mean": 2000},
        {"method": "support_mean", "mean": 5000, "gain": -3000, "gain_ci95": 90, "baseline": "pooled_offset"},
    ]
    found = contest(tmp_path, "lava_regression", rows, ci95=900)
    assert found.headline == headline and found.rivals[0].margin.startswith(f"{abs(gain)} ")


def test_a_win_is_beyond_noise_only_against_every_method(tmp_path):
    rows = [{}, {"method": "cavia", "mean": 2}, {"method": "maml", "mean": 3, "ci95": 5}]
    assert contest(tmp_path, "lava_regression", rows).headline == "lava wins, but its lead over maml may be noise."


def test_neither_a_leak_nor_a_diverged_method_wins(tmp_path):
    gains = {"tasml_released": 9, "tasml": 2, "tasml_nearest": 1.9, "raw": -3}
    rows = [{"method": m, "mean": 70 + g, "gain": g, "gain_ci95": 0.3, "baseline": "ls"} for m, g in gains.items()]
    rows += [{"method": "ls", "mean": 70}, failed := {"method": "maml", "mean": np.nan, "diverged": 5, "n": 0}]
    found = contest(tmp_path, "tasml_accuracy", rows, metric="accuracy", ci95=3)
    assert found.headline == "tasml wins, but its lead over tasml_nearest may be noise." and found.diverged == ["maml"]
    assert {rival.row["method"]: rival.margin for rival in found.rivals} == {
        "tasml_nearest": "0.10 ± 0.60 points",
        "raw": "5.00 ± 0.60 points",
        "ls": "2.00 ± 0.30 points",
    }
    assert contest(tmp_path, "tasml_accuracy", [rows[0], failed]).headline == "No method has a fair, finite score."
