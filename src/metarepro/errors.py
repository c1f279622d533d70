"""The error for problems that the user can fix. It is shown as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    pass


def suggestion(word: str, choices: Iterable[str]) -> str:
    options = list(choices)
    close = difflib.get_close_matches(word.lower(), options, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(options)}."


def some(names: Iterable[object], most: int = 5) -> str:
    listed = [f"'{name}'" for name in names]
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
