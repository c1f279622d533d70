"""Tables and figures as a paper takes them."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paper import typeset
from summaries import summary

from metarepro.reporting.figures import by_metric, comparison, draw
from metarepro.reporting.latex import LATEX, entry, latex_table
from metarepro.reporting.text_tables import write_text_tables
from metarepro.targets.base import drawing


def latex(folder, rows, **shared):
    return latex_table(summary(folder, "t", rows, **shared), "t", "Title")


def test_a_table_is_methods_by_shots_with_each_columns_best_in_bold(tmp_path):
    means = {("meta_sgd", 5): 0.5, ("meta_sgd", 10): 0.3, ("lava", 5): 0.6, ("lava", 10): 0.2, ("mine_2", 5): 0.7}
    text = latex(tmp_path, [{"method": m, "shots": s, "mean": v} for (m, s), v in means.items()], std=0.02)
    assert text[text.index("Method") : text.index(r"\bottomrule")].splitlines() == [
        r"Method & 5 shots & 10 shots \\",
        r"\midrule",
        r"Meta-SGD & \textbf{0.500 $\pm$ 0.020} & 0.300 $\pm$ 0.020 \\",
        r"LAVA & 0.600 $\pm$ 0.020 & \textbf{0.200 $\pm$ 0.020} \\",
        r"mine\_2 & 0.700 $\pm$ 0.020 & -- \\",
    ]
    assert r"\label{tab:t}" in text and r"$\pm$ is the standard deviation over seeds." in text


def test_plus_or_minus_means_one_thing_in_a_table_of_seeds_and_of_tasks(tmp_path):
    text = latex(tmp_path, [{}, {"dataset": "air", "unit": "tasks"}], std=0.5, ci95=0.25)
    assert text.count(r"1.00 $\pm$ 0.25") == 2 and "deviation" not in text and "confidence interval" in text


@pytest.mark.parametrize(
    "rows",
    [
        [{"method": "ls", "mean": 60}, {"method": "tasml_released", "mean": 70}, {"mean": 50}],
        [{"method": "ls", "mean": 60}, {"mean": 70, "diverged": 1}],
        [{"a.b": 1, "mean": 60, "validation": 65}, {"a.b": 2, "mean": 70, "validation": 64}],
    ],
)
def test_a_score_that_flatters_is_not_bold(tmp_path, rows):
    text = latex(tmp_path, rows, metric="accuracy")
    assert text.count(r"\textbf") == text.count(r"\textbf{60.00") == 1


@settings(derandomize=True)
@given(st.floats(1e-12, 1e12), st.floats(1e-3, 10))
def test_an_entry_keeps_three_digits_of_the_mean_and_never_rounds_its_spread_away(mean, share):
    text = entry({"mean": mean, "std": mean * share, "metric": "mse"}, "std")
    centre, spread = (float(part.replace(",", "")) for part in text.split(" ± "))
    assert centre == pytest.approx(mean, rel=0.006, abs=0) and spread > 0


def test_seaborn_draws_the_tables_own_intervals_and_no_error_axis_goes_below_zero(tmp_path):
    rows = [{"mean": 0.2, "ci95": 0.5, "gain": -0.1, "gain_ci95": 0.3, "baseline": "maml"}, {"method": "maml"}]
    errors, gains = comparison(table := summary(tmp_path, "t", rows)).axes
    bars = [[line.get_xdata().tolist() for line in panel.lines[:2]] for panel in (errors, gains)]
    assert np.allclose(np.hstack(bars[0]), [0.2, 0, 0.7]) and np.allclose(np.hstack(bars[1]), [-0.1, -0.4, 0.2])
    assert errors.get_xlim()[0] == 0 and gains.get_xlim()[0] < -0.4
    assert [label.get_text() for label in errors.get_yticklabels()] == ["LAVA", "MAML"]
    (curves,) = by_metric(table, metrics=["mse"], x="shots", log="", split_by=["dataset"]).axes
    assert curves.get_ylim()[0] == 0


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_latex_compiles_whatever_the_names_and_however_wide_the_table(tmp_path):
    name = "".join(LATEX) + r"\input{nothing} é"
    rows = [
        {"dataset": dataset, "method": method, "shots": shots, "mean": mean, "note": f"{dataset} | {shots}"}
        for dataset in (name, "b")
        for method, mean in [(f"[{name}", 1e-5), ("maml", np.nan)]
        for shots in (1, 2, 3)
    ]
    summary(tmp_path, "my_target", rows)
    table = tmp_path / "tables/my_target.csv"
    write_text_tables(table, name, table.with_suffix(".md"), table.with_suffix(".tex"))
    summary(tmp_path, "narrow", [{"note": name}])
    files = [tmp_path / f"figures/narrow.{suffix}" for suffix in ("pdf", "tex")]
    draw(tmp_path / "tables/narrow.csv", name, drawing("comparison"), files)
    typeset(tmp_path)
    assert (tmp_path / "paper.pdf").exists() and table.with_suffix(".tex").read_text().count(r"\toprule") == 2
