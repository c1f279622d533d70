"""Show the classes that were found, and stop before any training if they cannot make the tasks asked for."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from metarepro.data.stores.labelled import SPLITS, Class, Ways, require_episodes
from metarepro.errors import InputError
from metarepro.progress import log
from metarepro.store.notes import write_notes

# For each split. The log has them all.
MOST_PRINTED = 100


def report_notes(out: Path, notes: list[str], source: Path, earlier: Iterable[str] = ()) -> None:
    """Now, since they may explain a stop that follows, and later under the tables."""
    write_notes(out, [*earlier, *notes])
    for note in notes:
        log.info("%s", note)
        print(f"{source.name}: {note}")


def report(classes: list[Class], ways: Ways, rows: int, dataset: str, source: Path | None) -> None:
    for entry in classes:
        log.info("%s: %s, %d examples", entry.split, entry.name, entry.size)
    found = {split: [f"{entry.name} ({entry.size})" for entry in classes if entry.split == split] for split in SPLITS}
    lines = [f"{dataset}: {', '.join(f'{len(found[split])} {split}' for split in SPLITS)} classes"]
    # Only a user's own files can hold a surprise.
    for split, listed in found.items() if source else ():
        more = f", and {len(listed) - MOST_PRINTED} more in the log" if len(listed) > MOST_PRINTED else ""
        lines += textwrap.wrap(f"  {split}: {', '.join(listed[:MOST_PRINTED])}{more}", 120, subsequent_indent="    ")
    print("\n".join(lines))
    try:
        require_episodes(classes, ways, rows)
    except InputError as error:
        raise InputError(f"In {dataset}, {error}" + (f" The data is in {source}." if source else "")) from None
