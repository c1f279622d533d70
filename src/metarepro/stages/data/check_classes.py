"""List a store's classes, and stop before any training if they cannot make the tasks asked for."""

from metarepro.data.stores.class_report import report
from metarepro.data.stores.labelled import LabelledSet
from metarepro.runs.data import CheckClasses


def check_classes(run: CheckClasses) -> None:
    report(LabelledSet(run.store.folder).classes, run.ways, run.rows, run.dataset, run.source)
