"""A summary table as the papers set theirs, methods by shots, and the caption that goes with a figure."""

import math
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

import pandas as pd

from metarepro.evidence.columns import SEES_TEST_IMAGES, naming_columns, swept_columns
from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import budget, counted, paper_label
from metarepro.reporting.table_files import notes_of

# More data sets go in a block below. Characters beyond the second limit need both columns of a page.
MOST_COLUMNS, CHARACTERS_A_COLUMN = 4, 58
SPREADS = {
    "std": "the standard deviation over seeds",
    "ci95": "the 95% confidence interval",
    "episode_ci95": "the 95% confidence interval over episodes",
}
LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    **dict.fromkeys("\n\r", " "),
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "λ": r"$\lambda$",
    "σ": r"$\sigma$",
    "−": "$-$",
    "²": "$^2$",
    "₁": "$_1$",
    "₂": "$_2$",
}


def latex_text(text: str) -> str:
    return text.translate(str.maketrans(LATEX))


def shows_std(row: pd.Series) -> bool:
    """As LAVA's paper does for its errors."""
    return bool(row["unit"] == "seeds" and row["n"] > 1 and not metric(row["metric"]).is_percentage)


def spread_of(table: pd.DataFrame) -> str:
    """The one column that ± stands for in the whole table."""
    if all(shows_std(row) for _, row in table[table["n"] > 1].iterrows()) and table["std"].notna().any():
        return "std"
    return "episode_ci95" if table["ci95"].isna().all() and "episode_ci95" in table else "ci95"


def entry(row: pd.Series, spread: str) -> str:
    """Both numbers have the same decimals: enough for three digits of the mean, and one of its spread."""
    if pd.isna(row["mean"]):
        return "diverged"
    numbers = [number for number in (row["mean"], row[spread]) if pd.notna(number)]
    needed = (n - 1 - math.floor(math.log10(abs(one))) for one, n in zip(numbers, (3, 1), strict=False) if one)
    decimals = 2 if metric(row["metric"]).is_percentage else max(0, *needed, 0)
    form = f",.{decimals}f" if decimals <= 7 and abs(row["mean"]) < 1e9 else ".2e"
    return " ± ".join(format(number, form) for number in numbers)


def is_sweep(table: pd.DataFrame) -> bool:
    return "validation" in table and bool(swept_columns(table))


def best_rows(table: pd.DataFrame) -> pd.Index:
    """In each column. A mean without its diverged seeds is flattered, so it cannot be the best."""
    fair = table[(table["method"] != SEES_TEST_IMAGES) & (table["diverged"] == 0)]
    merit = fair["validation" if is_sweep(table) else "mean"] * [metric(name).sign for name in fair["metric"]]
    return fair.index[merit == merit.groupby([fair["dataset"], fair["shots"]]).transform("max")]


def blocks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    widths = table.groupby("dataset", sort=False)["shots"].nunique()
    names: list[str] = []
    for name, width in widths.items():
        if names and widths[names].sum() + width > MOST_COLUMNS:
            yield table[table["dataset"].isin(names)]
            names = []
        names.append(str(name))
    yield table[table["dataset"].isin(names)]


class Marks:
    """A footnote's letter goes on a data set or a method if it holds for all its rows, and else on each cell."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.notes = table["note"].map(notes_of)
        self.general = self.shared(table)
        particular = dict.fromkeys(note for notes in self.notes for note in notes if note not in self.general)
        self.letters = {note: ascii_lowercase[n % 26] * (1 + n // 26) for n, note in enumerate(particular)}
        self.of_dataset = {name: self.shared(rows) for name, rows in table.groupby("dataset")}

    def shared(self, rows: pd.DataFrame) -> list[str]:
        own = self.notes[rows.index]
        return [note for note in own.iloc[0] if all(note in notes for notes in own)]

    def on(self, rows: pd.DataFrame, but: Iterable[str] = ()) -> str:
        elsewhere = {*self.general, *but}
        letters = ",".join(self.letters[note] for note in self.shared(rows) if note not in elsewhere)
        return rf"\textsuperscript{{{letters}}}" if letters else ""

    def text(self) -> str:
        marked = [rf"\textsuperscript{{{letter}}}{latex_text(note)}" for note, letter in self.letters.items()]
        return " ".join([*map(latex_text, self.general), *marked])


def tabular(block: pd.DataFrame, heading: str, marks: Marks) -> list[str]:
    places = [place for _, rows in block.groupby("dataset", sort=False) for place in rows.groupby("shots", sort=False)]
    names, rules, first = [], [], 2
    for name, rows in block.groupby("dataset", sort=False):
        width = rows["shots"].nunique()
        names.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(str(name))}{marks.on(rows)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    of_datasets = [note for name in block["dataset"].unique() for note in marks.of_dataset[name]]
    body = []
    for label, own in block.groupby("label", sort=False):
        cells = [own.loc[own.index.intersection(rows.index)] for _, rows in places]
        said = [*of_datasets, *marks.shared(own)]
        texts = [cell["text"].iloc[0] + marks.on(cell, said) if len(cell) else "--" for cell in cells]
        body.append(" & ".join([latex_text(str(label)) + marks.on(own, of_datasets), *texts]) + r" \\")
    return [
        # Shrinks a table that is too wide, and leaves any other as it is.
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(places)}}}",
        r"\toprule",
        " & ".join(["", *names]) + r" \\",
        " ".join(rules),
        " & ".join([heading, *(counted(rows["shots"].iloc[0], "shots") for _, rows in places)]) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}\par\smallskip",
    ]


def measures(table: pd.DataFrame) -> str:
    by_metric = table.groupby("metric", sort=False)["dataset"].unique()
    where = {name: f" on {', '.join(found)}" if len(by_metric) > 1 else "" for name, found in by_metric.items()}
    return " and ".join(metric(str(name)).label + place for name, place in where.items())


def floated(kind: str, is_wide: bool, packages: str, lines: Iterable[str]) -> str:
    name = f"{kind}*" if is_wide else kind
    opening = [rf"% Needs \usepackage{{{packages}}}.", rf"\begin{{{name}}}[tp]", r"\centering"]
    return "\n".join([*opening, *lines, rf"\end{{{name}}}", ""])


def latex_table(table: pd.DataFrame, name: str, title: str) -> str:
    spread, best, named_by, marks = spread_of(table), best_rows(table), naming_columns(table), Marks(table)
    numbers = table.apply(entry, axis=1, spread=spread)
    texts = [rf"\textbf{{{latex_text(text)}}}" if at in best else latex_text(text) for at, text in numbers.items()]
    caption = f"{title}. Entries are {measures(table)}, from {budget(table)}. ± is {SPREADS[spread]}. "
    caption += "Bold marks the best on validation tasks." if is_sweep(table) else "The best mean is in bold."
    if (table["method"] == SEES_TEST_IMAGES).any():
        caption += " TASML's released code sees test images, and does not compete."
    table = table.assign(text=texts, label=table.apply(paper_label, axis=1, columns=named_by))
    lines = [rf"\caption{{{latex_text(caption)}}}", rf"\label{{tab:{name}}}", r"\smallskip\small"]
    columns = 0
    for block in blocks(table):
        lines += tabular(block, "Method" if "method" in named_by else "Setting", marks)
        columns = max(columns, block.groupby(["dataset", "shots"]).ngroups)
    if notes := marks.text():
        lines.append(rf"\parbox{{\linewidth}}{{\footnotesize {notes}}}")
    width = table["label"].str.len().max() + columns * (numbers.str.len().max() + 2)
    return floated("table", width > CHARACTERS_A_COLUMN, "booktabs,graphicx", lines)


def latex_figure(name: str, caption: str, is_wide: bool) -> str:
    lines = [
        rf"\includegraphics[width=\linewidth]{{figures/{name}.pdf}}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{fig:{name}}}",
    ]
    return floated("figure", is_wide, "graphicx", lines)
