"""Read a download or a user's files into a store, by the reader of their data set or kind."""

from metarepro.runs.data import Prepare


def prepare(run: Prepare) -> None:
    run.reader.build(run.folder, **run.checks or {})
