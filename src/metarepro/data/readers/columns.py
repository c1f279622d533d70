"""A table's columns, gathered batch by batch on disk, so that memory holds only one of them at a time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from metarepro.data.readers.names import composed, similar
from metarepro.data.readers.sheets import Cells
from metarepro.data.readers.spelling import Spelling
from metarepro.errors import InputError

MOST_CATEGORIES = 200
OUTPUT_REMEDY = (
    "Outputs are numbers: correct it, or list it under `missing`. Write yes and no as 1 and 0, and a prediction is "
    "then roughly the chance of yes."
)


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
                    f"{where} holds both '{names[-1]}' and '{name}'. Set `similar_names` to merge if they are the "
                    "same, or to keep if they are not."
                )
            if key != previous or similar_names == "keep":
                names.append(name)
            places[self.codes[name]], previous = len(names) - 1, key
        return names, places


class Gathered:
    """`kinds` are those that the column may have, of `number`, `name` and `date`. Its first values decide."""

    def __init__(self, name: str, kinds: Sequence[str], file: Path) -> None:
        self.name, self.kinds, self.file = name, kinds, file
        self.kind = kinds[0] if len(kinds) == 1 else None
        self.vocabulary = Vocabulary()
        file.write_bytes(b"")

    def add(self, cells: Cells, spelling: Spelling) -> None:
        with self.file.open("ab") as file:
            self.converted(cells, spelling).astype(np.float64, copy=False).tofile(file)

    def converted(self, cells: Cells, spelling: Spelling) -> np.ndarray:
        if self.kind is None and "date" in self.kinds:
            self.kind = {True: "date", False: "number", None: None}[spelling.holds_dates(cells)]
        elif self.kind != "number" and list(self.kinds) == ["number", "name"]:
            holds_numbers = spelling.holds_numbers(cells)
            if holds_numbers and self.kind:
                raise InputError(
                    f"{cells.path}: column '{self.name}' holds numbers from about row {cells.rows[0]} on, and text "
                    f"such as '{next(iter(self.vocabulary.codes))}' before. List that under `missing`, or the column "
                    "under `categorical`."
                )
            self.kind = {True: "number", False: "name", None: self.kind}[holds_numbers]
        if self.kind == "name":
            codes = self.vocabulary.encode(spelling.text(cells))
            return np.where(codes < 0, np.nan, codes)
        if self.kind == "date":
            return spelling.seconds(cells)
        if "name" in self.kinds:
            return spelling.numbers(
                cells, "Correct it, list it under `missing`, or list the column under `categorical`."
            )
        # Only an output must be a number.
        return spelling.numbers(cells, OUTPUT_REMEDY) if len(self.kinds) == 1 else spelling.numbers(cells)

    def check_categories(self, path: Path) -> None:
        if len(self.vocabulary.codes) > MOST_CATEGORIES:
            raise InputError(
                f"{path}: column '{self.name}' has over {MOST_CATEGORIES} categories, which is the limit. "
                "Group them, or take the column out of `inputs`."
            )

    def values(self) -> np.ndarray:
        """Numbers, seconds or the codes of names; NaN where one is missing."""
        return np.fromfile(self.file)
