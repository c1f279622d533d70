"""How numbers and settings are written, in tables, figures and the report alike."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from metarepro.evidence.metrics import metric

SYMBOLS = {"top_m": "M", "beta_1": "β₁", "beta_2": "β₂", "logit_scale": "scale", "inner_steps": "inner steps"}
KERNEL_SYMBOLS = {"gaussian": "γ", "laplace": "σ", "linear": "c"}
# As the papers write them. A plugin goes by the name that it was registered under.
METHOD_NAMES = {
    **{name: name.upper() for name in ("maml", "anil", "boil", "cavia", "llama", "platipus", "bmaml", "vfml")},
    **{name: name.upper() for name in ("lava", "tasml", "ls", "gp", "plda")},
    "meta_sgd": "Meta-SGD",
    "metamix": "MetaMix",
    "protonet": "ProtoNet",
    "plda_protonet": "PLDA + ProtoNet",
    "lava_head": "LAVA (head)",
    "ridge": "Ridge head",
    "hypernetwork": "Hypernetwork",
    "raw": "Ridge on embeddings",
    "centroid": "Nearest centroid",
    "logistic": "Logistic regression",
    "unconditional": "Unconditional",
    "ls_tuned": "LS (tuned)",
    "tasml_tuned": "TASML (tuned)",
    "tasml_random": "TASML (random tasks)",
    "tasml_nearest": "TASML (nearest tasks)",
    "tasml_released": "TASML (released code)",
    "tasml_clipped": "TASML (clipped weights)",
    "no_adaptation": "No adaptation",
    "support_mean": "Support mean",
    "per_task_ridge": "Per-task ridge",
    "per_task_gp": "Per-task GP",
    "pooled_linear": "Pooled linear",
    "pooled_mlp": "Pooled MLP",
    "pooled_offset": "Pooled + offset",
    "mixed_effects": "Mixed effects",
    "boosted_trees": "Boosted trees",
}
SETTING_NAMES = {"least_squares": "least squares", "cross_entropy": "cross-entropy"}
KERNEL_NAMES = {"gaussian": "Gaussian", "laplace": "Laplace"}


def method_name(method: str) -> str:
    if method not in METHOD_NAMES and method.startswith("tasml_"):
        return f"TASML + {method_name(method.removeprefix('tasml_'))}"
    return METHOD_NAMES.get(method, method)


def plain(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)


def significant(value: float, digits: int, sign: str = "") -> str:
    """Errors in a user's units can be in the thousands, which read badly with an exponent."""
    return f"{value:{sign},.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value:{sign}.{digits}g}"


def with_spread(centre: float, spread: float, measure: str, sign: str = "", spread_digits: int = 2) -> str:
    if metric(measure).is_percentage:
        first, second = f"{centre:{sign}z.2f}", f"{spread:.2f}"
    else:
        first, second = significant(centre, 3, sign), significant(spread, spread_digits)
    return first if pd.isna(spread) else f"{first} ± {second}"


def estimate(row: pd.Series, centre: str, spread: str, sign: str = "") -> str:
    if pd.isna(row[centre]):
        return "diverged" if centre == "mean" else ""
    return with_spread(row[centre], row[spread], row["metric"], sign, spread_digits=3 if centre == "paper" else 2)


def counted(number: int, plural: str) -> str:
    return f"{number:,.0f} {plural.removesuffix('s') if number == 1 else plural}"


def place_label(row: pd.Series, columns: Iterable[str]) -> str:
    """Such as "sine, 5 shots"."""
    spelled = {"dataset": "{}", "degree": "degree {}", "example": "task {}"}
    return ", ".join(
        counted(row[column], "shots") if column == "shots" else spelled[column].format(plain(row[column]))
        for column in columns
    )


def settings_label(row: pd.Series, columns: Iterable[str]) -> str:
    """Such as "gaussian, γ = 50"."""
    symbols = SYMBOLS | {"parameter": KERNEL_SYMBOLS.get(str(row.get("kernel")).lower())}
    # A sweep's columns are whole keys, such as lava.options.lava.damping.
    last_words = {column: column.rpartition(".")[2] for column in columns}
    short = {key: word if [*last_words.values()].count(word) == 1 else key for key, word in last_words.items()}

    def setting(column: str) -> str:
        is_a_name = isinstance(row[column], str) and "." not in column
        return (
            str(row[column]) if is_a_name else f"{symbols.get(short[column]) or short[column]} = {plain(row[column])}"
        )

    return ", ".join(setting(column) for column in short if pd.notna(row[column]))


def paper_label(row: pd.Series, columns: Iterable[str]) -> str:
    """The same in a paper's words, where tables for reading keep the config's."""
    words = row.map(lambda value: (SETTING_NAMES | KERNEL_NAMES).get(value, value) if isinstance(value, str) else value)
    words["method"] = method_name(row["method"])
    return settings_label(words, columns)


def budget(rows: pd.DataFrame) -> str:
    """Such as "5 seeds, up to 20,000 steps"."""
    parts = [" or ".join(counted(same["n"].max(), str(unit)) for unit, same in rows.groupby("unit"))]
    if (steps := rows.loc[rows["steps"] > 0, "steps"]).size:
        parts.append(("up to " if steps.nunique() > 1 else "") + counted(steps.max(), "steps"))
    return ", ".join(parts)
