"""Varying settings of a target, alone or crossed: the papers' ablations, and the `sweeps` of a config."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from metarepro.config.names import require
from metarepro.config.schema import Sweep
from metarepro.errors import InputError
from metarepro.experiments.cells import Cell, Published
from metarepro.experiments.study import Study
from metarepro.targets.base import Target

MOST_COMBINATIONS = 1000

Values = Sequence[Any] | Callable[[Study], Sequence[Any]]


def varied(
    study: Study, of: Target, methods: list[str] | None, vary: Mapping[str, Sequence[Any]], fixed: Mapping[str, Any]
) -> list[tuple[tuple[Any, ...], Study, Cell]]:
    """The cells of `of` for each combination of values, by data set and shots. Equal cells share their runs."""
    fixed = {**fixed, **(of.only(methods, study) if methods and of.only else {})}
    places = defaultdict(list)
    for values in product(*vary.values()):
        changed = study.changed(fixed | dict(zip(vary, values, strict=True)))
        for cell in of.cells(changed):
            if not methods or cell.labels["method"] in methods:
                places[cell.labels["dataset"], cell.labels["shots"]].append((values, changed, cell))
    return [found for place in places.values() for found in place]


def shown(value: Any) -> Any:
    """In a table's column. YAML leaves 1e-3 as text, and `--config` leaves every number so."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(str(shown(item)) for item in value)}]"
    if isinstance(value, dict):
        return ", ".join(f"{key} {shown(item)}" for key, item in value.items())
    if isinstance(value, bool | None):
        return json.dumps(value)
    with suppress(ValueError, TypeError):
        return int(number) if (number := float(value)).is_integer() else number
    return str(value)


def ablation(
    *,
    name: str,
    of: Target,
    methods: list[str],
    vary: Mapping[str, Values] | None = None,
    columns: Callable[..., dict[str, Any]] | None = None,
    paper: Callable[[Study, Cell], Published | None] = lambda study, cell: None,
    curve: bool = False,
    **definition: Any,
) -> Target:
    """`columns` labels a row, given its values. By default each setting's last word names its column.

    If the ablation has `keys`, those that `of` also has, such as `shots`, take the place of that target's.
    """
    settings = vary or {}

    def cells(study: Study) -> Iterator[Cell]:
        own = dict(getattr(study.config, name, ()))
        fixed = {f"{of.name}.{key}": own[key] for key in (of.keys.model_fields if of.keys else ()) if key in own}
        grid = {key: values(study) if callable(values) else values for key, values in settings.items()}
        for values, changed, cell in varied(study, of, methods, grid, fixed):
            plain = {key.rpartition(".")[2]: shown(value) for key, value in zip(grid, values, strict=True)}
            labelled = replace(cell, labels=cell.labels | (columns(*values) if columns else plain), curve=curve)
            labelled.paper = paper(changed, labelled)
            yield labelled

    return Target(name=name, cells=cells, varies=list(settings) or ["the method"], **definition)


def idle_settings(keys: list[str], found: list[tuple[tuple[Any, ...], Cell]]) -> Iterator[str]:
    """Those whose values all give the same runs."""
    for index, key in enumerate(keys):
        runs: dict[str, dict[str, set[object]]] = defaultdict(lambda: defaultdict(set))
        for values, cell in found:
            others = repr(values[:index] + values[index + 1 :])
            runs[others][repr(values[index])] |= {(run.key, run.covers) for run in cell.runs}
        if all(len(sets) > 1 and len(set(map(frozenset, sets.values()))) == 1 for sets in runs.values()):
            yield key


def sweep_target(name: str, sweep: Sweep, built_in: Mapping[str, Target]) -> Target:
    where, keys = f"sweeps.{name}", list(sweep.vary)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
        raise InputError(f"{where}: use letters, digits and '_' only, since it names a rule and files.")
    if name.lower() in (*built_in, "all", "default", "models"):
        raise InputError(f"{where}: there is a target of that name. Choose another.")
    require(f"{where}.of", [sweep.of], [target.name for target in built_in.values() if target.only])
    if (count := math.prod(map(len, sweep.vary.values()))) > MOST_COMBINATIONS:
        raise InputError(f"{where}: it has {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}.")
    of = built_in[sweep.of]

    def cells(study: Study) -> Iterator[Cell]:
        try:
            found = [
                (values, replace(cell, labels=cell.labels | dict(zip(keys, map(shown, values), strict=True))))
                for values, _, cell in varied(study, of, sweep.methods, sweep.vary, {})
            ]
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        available = [cell.labels["method"] for _, cell in found]
        if missing := [method for method in sweep.methods or () if method not in available]:
            available += [cell.labels["method"] for cell in of.cells(study)]
        if not available:
            raise InputError(f"{where}: this config has no data set for {of.name}. docs/targets.md says what it needs.")
        require(f"{where}.methods", missing, dict.fromkeys(available))
        notes = [f"{key} changes nothing in these rows." for key in idle_settings(keys, found)]
        for _, cell in found:
            cell.paper, cell.shows_validation, cell.notes = None, True, [*cell.notes, *notes]
            yield cell

    caption = (
        f"A sweep of {of.name}. Choose a setting by its score on validation tasks, and only then read its score on "
        "test tasks: the best of several test scores is too good."
    )
    return Target(name=name, title=f"{of.name} by {' and '.join(keys)}", caption=caption, cells=cells, varies=keys)
