"""Users' names for classes, tasks and columns, and which spellings mean the same."""

import re
import unicodedata
from collections.abc import Sequence

from metarepro.errors import InputError, suggestion


def composed(name: str) -> str:
    """macOS spells accents in file names with combining marks; editors do not."""
    return unicodedata.normalize("NFC", name.strip())


def folded(name: str) -> str:
    return " ".join(composed(name).casefold().split())


def similar(name: str) -> str:
    """The same for names that differ as Oslo and oslo do, or 7 and 7.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded(unicodedata.normalize("NFKC", name)).removesuffix("."))


def words_in(name: str) -> list[str]:
    """meta, train and 2 in metaTrain_2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def column_position(columns: Sequence[str], name: str, owner: object) -> int:
    """Letter case and spaces count only where they tell two columns apart."""
    for spelling in (composed, folded):
        wanted = spelling(name)
        found = [index for index, column in enumerate(columns) if spelling(column) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{owner} has {len(found)} columns named '{name}'. Rename all but one.")
    raise InputError(f"{owner} has no column '{name}'. {suggestion(name, list(filter(None, columns))[:40])}")
