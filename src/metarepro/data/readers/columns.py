"""A table's columns, gathered batch by batch on disk, so that memory holds only one of them at a time."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from metarepro.data.readers.names import composed, similar
from metarepro.data.readers.sheets import Cells, cell_text
from metarepro.data.readers.spelling import Spelling, first
from metarepro.data.stores.stand_ins import may_stand_in, stand_ins
from metarepro.errors import InputError

MOST_CATEGORIES = 200
CURRENCIES = """
    AED ARS AUD BDT BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP ETB EUR GBP GHS HKD HUF IDR ILS INR IRR ISK JPY KES KRW
    KWD KZT LKR MAD MXN MYR NGN NOK NPR NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR SEK SGD THB TRY TWD TZS UAH UGX USD
    VND XAF XOF ZAR Eur Euro eur usd gbp Fr Ft Kč Kr kr Ksh RM Rp Rs SFr Tk zł
"""
CURRENCY = re.compile(rf"({'|'.join(CURRENCIES.split())})\.?|[A-Z]{{1,3}}[$£¥€]")
AFTER_A_WORD = re.compile(r"[(+-]?(?P<word>[^\d\s+-]+)\s*[+-]?\d([\d\s']*)(?P<fraction>[.,]\d)?[\d\s.,']*\D*")
AS_NUMBER = "Write the number alone, without a unit or currency. If it marks a gap, set {as_gap}."
AS_OUTPUT = " Outputs are numbers. Write yes and no as 1 and 0, and a prediction is then roughly the chance of yes."
AS_CATEGORIES = " If the column holds categories, list it under `categorical`."


def amounts_among(names: Collection[str]) -> list[str]:
    """If most are numbers after a currency (EUR 12), or after one word and with fractions (pH 7.2). Not Zone 3."""
    matches = [match for match in map(AFTER_A_WORD.fullmatch, names) if match]
    found = [match for match in matches if CURRENCY.fullmatch(match["word"])]
    if len({match["word"] for match in matches}) == 1 and any(match["fraction"] for match in matches):
        found = matches
    return [match.string for match in found] if 2 * len(found) > len(names) else []


class Vocabulary:
    """Numbers the names in a column, in the order that they appear."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}

    def encode(self, text: pa.Array) -> np.ndarray:
        """-1 for a null."""
        encoded = text.dictionary_encode()
        codes = [self.codes.setdefault(composed(name), len(self.codes)) for name in encoded.dictionary.to_pylist()]
        return np.array([*codes, -1])[encoded.indices.fill_null(-1).to_numpy()]

    def in_order(self, similar_names: str | None, where: str) -> tuple[list[str], np.ndarray]:
        """The names, sorted whatever their case, and the place of each code among them."""
        names: list[str] = []
        places, previous = np.empty(len(self.codes), np.int32), None
        for key, name in sorted((similar(name), name) for name in self.codes):
            if key == previous and not similar_names:
                raise InputError(
                    f"{where} holds both {names[-1]!r} and {name!r}. Set `similar_names` to merge if they are the "
                    "same, or to keep if they are not."
                )
            if key != previous or similar_names == "keep":
                names.append(name)
            places[self.codes[name]], previous = len(names) - 1, key
        return names, places


class Gathered:
    """`kinds` are those that the column may have, such as `number` and `name`. Its first values decide."""

    def __init__(self, name: str, kinds: Sequence[str], file: Path) -> None:
        self.name, self.kinds, self.file = name, kinds, file
        self.kind = kinds[0] if len(kinds) == 1 else None
        self.vocabulary = Vocabulary()
        # Where each number was first seen that was the least or greatest of its batch, and may stand for a gap.
        self.suspects: dict[float, str] = {}
        file.write_bytes(b"")

    def add(self, cells: Cells, spelling: Spelling) -> None:
        with self.file.open("ab") as file:
            self.converted(cells, spelling).astype(np.float64, copy=False).tofile(file)

    def converted(self, cells: Cells, spelling: Spelling) -> np.ndarray:
        if self.kind != "number" and list(self.kinds) == ["number", "name"]:
            holds_numbers = spelling.holds_numbers(cells)
            if holds_numbers and self.kind:
                word = next(iter(self.vocabulary.codes))
                raise InputError(
                    f"{cells.path}: column '{self.name}' holds numbers from about row {cells.rows[0]} on, and text "
                    f"such as '{word}' before. If that marks a gap, set {spelling.as_gaps(word)}.{AS_CATEGORIES}"
                )
            self.kind = {True: "number", False: "name", None: self.kind}[holds_numbers]
        if self.kind == "name":
            codes = self.vocabulary.encode(text := spelling.text(cells))
            if "number" in self.kinds and (amounts := amounts_among(self.vocabulary.codes)):
                index = first(pc.is_in(text, pa.array(amounts))) or 0
                raise InputError(
                    f"{cells.at(index)} is not a plain number. Write the number alone, without a unit or currency."
                    + AS_CATEGORIES * (len(self.vocabulary.codes) <= MOST_CATEGORIES)
                )
            return np.where(codes < 0, np.nan, codes)
        return self.measured(cells, spelling)

    def measured(self, cells: Cells, spelling: Spelling) -> np.ndarray:
        is_output = list(self.kinds) == ["number"]
        values = spelling.numbers(cells, AS_NUMBER + AS_CATEGORIES * ("name" in self.kinds) + AS_OUTPUT * is_output)
        for extreme in (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax)):
            if extreme not in self.suspects and may_stand_in(extreme):
                self.suspects[extreme] = cells.at(int((values == extreme).argmax()))
        return values

    def refuse_stand_ins(self, spelling: Spelling, measured: Collection[float]) -> None:
        values = self.values() if self.suspects else np.empty(0)
        if found := stand_ins(values, measured):
            words, rest = list(map(cell_text, found)), values[~np.isin(values, found)]
            where = self.suspects.get(found[0], f"Column '{self.name}': {words[0]}")
            raise InputError(
                f"{where} looks like a stand-in for a gap, since the column's other values run from "
                f"{np.nanmin(rest):g} to {np.nanmax(rest):g}. If it is one, set {spelling.as_gaps(*words)}. "
                f"If it was measured, set `measured: [{', '.join([*words, *map(cell_text, measured)])}]`."
            )

    def check_categories(self, path: Path) -> None:
        if len(self.vocabulary.codes) > MOST_CATEGORIES:
            raise InputError(
                f"{path}: column '{self.name}' has over {MOST_CATEGORIES} categories, which is the limit. "
                "Group them, or take the column out of `inputs`."
            )

    def values(self) -> np.ndarray:
        """Numbers, seconds or the codes of names; NaN where one is missing."""
        return np.fromfile(self.file)
