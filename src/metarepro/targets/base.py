"""A target is one table and one figure. Each file in `tasml/` and `lava/` defines one, as `TARGET`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from metarepro.component import Component
from metarepro.evidence.claims import Claim
from metarepro.experiments.cells import Cell
from metarepro.experiments.study import Study
from metarepro.fields import Section

# Rows that several claims select.
TASML, LAVA, CAVIA = {"method": "tasml"}, {"method": "lava"}, {"method": "cavia"}
LAVA_RIVALS = {"method": ["maml", "meta_sgd", "anil", "platipus", "cavia", "llama", "bmaml", "vfml", "metamix"]}
AT_THE_END = {"step": max}

# The changes to a config that give a target the rows of these methods.
Only = Callable[[list[str], Study], dict[str, Any]]


def drawing(name: str, **options: Any) -> Component:
    """A function of `metarepro.reporting.figures`, which is slow to import."""
    return Component("metarepro.reporting.figures", name, options)


def learners_under(key: str) -> Only:
    def only(methods: list[str], study: Study) -> dict[str, Any]:
        learners = [name for name in methods if name in study.names.learners]
        return {key: learners} if learners else {}

    return only


@dataclass(frozen=True, kw_only=True, eq=False)
class Target:
    name: str
    title: str
    # Plain text, which `snakemake --report` also reads as reStructuredText.
    caption: str
    cells: Callable[[Study], Iterable[Cell]]
    # What the config takes under its name.
    keys: type[Section] | None = None
    figure: Component = field(default_factory=lambda: drawing("comparison"))
    # Whether the table also comes as Markdown and LaTeX.
    typeset: bool = True
    claims: Sequence[Claim] = ()
    # An ablation names what it varies.
    varies: Sequence[str] = ()
    # A target that compares methods, with one score for each, has this. It can then be swept, and has a winner.
    only: Only | None = None
    # Its place in the report.
    order: int = 100
