"""What the store holds, and what is left to make."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from metarepro.store.records import Record, read_record
from metarepro.store.runs import RECORD, RUNS, Item, Piece, Run


class Store:
    """`upgrades` bring the records of earlier releases up to date. Any of an earlier format is never used."""

    def __init__(self, *upgrades: Callable[[dict[str, Record]], None]) -> None:
        found = {folder: read_record(folder / RECORD) for folder in RUNS.glob("[!.]*/")}
        # What is wrong with each damaged run that was asked for.
        self.damaged = {
            folder.name: f"{RECORD} cannot be read"
            for folder, record in found.items()
            if not record and (folder / RECORD).exists()
        }
        # The oldest first, so that what another config adds never changes a table.
        ordered = sorted(filter(None, found.values()), key=lambda record: record["finished"])
        self.records = {record.name: record for record in ordered}
        for upgrade in upgrades:
            upgrade(self.records)
        self.by_settings: dict[str, list[Record]] = defaultdict(list)
        for record in ordered:
            if record.is_present_format:
                self.by_settings[record["settings_key"]].append(record)

    def of_other_code(self, run: Run) -> list[Record]:
        """Whole runs of the same settings, the newest first."""
        others = reversed(self.by_settings[run.settings_key])
        return [one for one in others if not one.fits(run) and set(one.covers) & set(run.covers) and not one.damage]

    def fitting(self, run: Run) -> list[Record]:
        return [record for record in self.by_settings[run.settings_key] if record.fits(run)]

    def stored(self, run: Run, or_stale: bool = False) -> tuple[list[Piece], list[Item]]:
        """The pieces that give the run's items, and the items that none gives."""
        pieces, missing, damaged = [], set(run.covers), {}
        for record in [*self.fitting(run), *(self.of_other_code(run) if or_stale else [])]:
            if gives := tuple(item for item in record.covers if item in missing):
                if record.damage:
                    damaged[record.name] = record.damage
                    continue
                pieces.append(Piece(record.name, record.covers, gives, or_stale and not record.fits(run)))
                missing -= set(gives)
        if missing:
            self.damaged |= damaged
        return pieces, [item for item in run.covers if item in missing]

    def locate(self, wanted: Iterable[Run], or_stale: bool = False) -> dict[str, Run]:
        """Gives each run its pieces, and returns the work that is left, by name.

        The search stops at finished runs: their inputs need not exist. With `or_stale`, a wanted run may be one that
        other code made; what a job reads never is.
        """
        waiting, seen = [(run, or_stale) for run in reversed(list(wanted))], set[tuple[Run, bool]]()
        lacking: dict[Run, list[Item]] = {}
        while waiting:
            run, may_be_stale = waiting.pop()
            if not {(run, False), (run, may_be_stale)} & seen:
                seen.add((run, may_be_stale))
                run.pieces[:], missing = self.stored(run, may_be_stale)
                if missing:
                    lacking[run] = missing
                    waiting += [(earlier, False) for earlier in run.upstream]
        work = shared_out(lacking)
        for run in work:
            run.siblings.extend(Piece(one.name, one.covers, ()) for one in self.fitting(run) if not one.damage)
        makers = {(run.key, item): run for run in work for item in run.covers}
        for run, missing in lacking.items():
            gives = defaultdict(list)
            for item in missing:
                gives[makers[run.key, item]].append(item)
            run.pieces.extend(Piece(maker.name, maker.covers, tuple(items)) for maker, items in gives.items())
        return {run.name: run for run in work}


def shared_out(lacking: dict[Run, list[Item]]) -> list[Run]:
    """Work that makes each missing item once, however many runs ask for it."""
    claimed: dict[str, set[Item]] = defaultdict(set)
    blocks: dict[object, tuple[Run, list[Item]]] = {}
    for run in sorted(lacking, key=lambda run: -len(run.covers)):
        if items := [item for item in lacking[run] if item not in claimed[run.key]]:
            claimed[run.key].update(items)
            # Items can be made together only from the same items upstream.
            basis = run.key, *(earlier.covers for earlier in run.inputs)
            by_block = defaultdict(list)
            for item in items:
                by_block[run.block(item)].append(item)
            for block, own in by_block.items():
                blocks.setdefault((basis, block), (run, []))[1].extend(own)
    return [run.covering(sorted(items)) for run, items in blocks.values()]
