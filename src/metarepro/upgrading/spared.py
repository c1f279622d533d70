"""Keeping runs across a reader's revision that changes the numbers of only some data, such as data with copies.

A file in `readers/`, named like the reader, has a function `is_spared(record, entry)`. Given a store that an earlier
revision wrote, it says whether the present one would write the same. Some faults show only in the user's files, so a
store waits for a config whose `entry` names them. That is None if the results were copied away from their data.
A stage that reads other runs may have such a file too, and needs no entry.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import cache

from metarepro.data.catalogue import modules_in
from metarepro.data.definition import Dataset, Kind
from metarepro.errors import InputError
from metarepro.store.identity import identify, matching_files
from metarepro.store.records import Record
from metarepro.store.revisions import REVISIONS
from metarepro.upgrading import readers


def entry_behind(record: Record, reader: str, datasets: Collection[Dataset]) -> Kind | None:
    for entry in datasets:
        if isinstance(entry, Kind) and entry.kind == reader and entry.path:
            with suppress(InputError):
                source = identify(entry.path, entry.path_may_be_pattern)
                if record["settings"]["reader"][reader]["sources"] == [source.checksum]:
                    return entry
    return None


def carry_over(records: dict[str, Record], datasets: Collection[Dataset]) -> None:
    """Adds the present revision to the code of each spared store, and of all that was made from it."""

    @cache
    def spared_readers(name: str) -> set[str]:
        if not ((record := records.get(name)) and record.is_present_format):
            return set()
        return set(filter(None, [spared_reader(record)])).union(*map(spared_readers, record["upstream"]))

    def spared_reader(record: Record) -> str | None:
        (reader,) = record["settings"]["reader"] if record["stage"] == "prepare" else [record["stage"]]
        check, revision = modules_in(readers).get(reader), REVISIONS.get(reader, 1)
        if not check or record.codes[0].revisions.get(reader, 1) == revision:
            return None
        is_due = record.content.get("examined_for") != revision and is_behind(record, reader)
        if is_due and ((entry := entry_behind(record, reader, datasets)) or record["stage"] != "prepare"):
            at_hand = entry if entry and entry.path and matching_files(entry.path) else None
            record.content |= {
                "examined_for": revision,
                "is_spared": not record.damage and bool(check.is_spared(record, at_hand)),
            }
            record.write()
        return str(reader) if record.content.get("examined_for") == revision and record["is_spared"] else None

    for name, record in records.items():
        for reader in [one for one in sorted(spared_readers(name)) if is_behind(record, one)]:
            last = record.codes[-1]
            record["code"].append(last._replace(revisions=last.revisions | {reader: REVISIONS[reader]})._asdict())
            record.write()


def is_behind(record: Record, reader: str) -> bool:
    return record.codes[-1].revisions.get(reader, 1) < REVISIONS.get(reader, 1)
