"""`metarepro harmless`: declare that edits to these files change no number, and keep the runs made before them."""

from collections import defaultdict
from pathlib import Path

from metarepro.commands.config_files import plan_from, planning_parser
from metarepro.errors import InputError
from metarepro.planning.plan import Plan
from metarepro.planning.reasons import Change, change_since, duration, file_of
from metarepro.store.runs import Run, with_upstream


def redone_for(sources: list[str], plan: Plan) -> list[tuple[Run, Change]]:
    """The finished runs that only edits to `sources` keep the config from using."""
    declared, found = {Path(source).resolve() for source in sources}, []
    for run in with_upstream(plan.wanted()):
        missing = set(plan.store.stored(run)[1])
        for change in (change_since(record, run) for record in plan.store.of_other_code(run)):
            files = {Path(file_of(module)).resolve() for module in change.edited}
            if missing & set(change.record.covers) and not change.revised and files <= declared:
                found.append((run, change))
    return found


def versions_of(found: list[tuple[Run, Change]]) -> dict[str, dict[str, str]]:
    """For each edited module, the versions that made the runs, each with the time of its last run."""
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    for _, change in sorted(found, key=lambda pair: pair[1].record["finished"]):
        for module in change.edited:
            versions[module][change.version(module)] = change.record["finished"][:16]
    return versions


def main(arguments: list[str]) -> None:
    parser = planning_parser("harmless", __doc__)
    parser.add_argument("sources", nargs="+", help="the edited files, as `metarepro plan` names them")
    parser.add_argument("--since", nargs="+", default=[], metavar="VERSION", help="the version that was edited")
    given = parser.parse_args(arguments)
    found = redone_for(given.sources, plan_from(given.configfile, given.config))
    for module, versions in versions_of(found).items():
        if len(chosen := versions.keys() & given.since or versions.keys()) > 1:
            listed = ", ".join(f"{version} (last run {time})" for version, time in versions.items())
            raise InputError(
                f"Runs were made by several versions of {file_of(module)}: {listed}. "
                "Name the one that gives the present numbers, with --since."
            )
        found = [(run, one) for run, one in found if module not in one.edited or one.version(module) in chosen]
    if not found:
        raise InputError("No finished run of this config is redone for these files alone. See `metarepro plan`.")
    kept = {change.record: run for run, change in found}
    for record, run in kept.items():
        record["code"].append(run.code._asdict())
        record.write()
    print(f"Kept {len(kept)} runs, which took {duration(sum(record['seconds'] for record in kept))}.")
