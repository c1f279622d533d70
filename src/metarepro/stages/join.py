"""Put together the scores of a run that was made in shards."""

from pathlib import Path

from metarepro.store.scores import read_scores, write_scores


def run(out: Path, *, shards: list[Path], **settings_of_the_whole: object) -> None:
    rows = [row for shard in shards for row in read_scores(shard)]
    write_scores(out, sorted(rows, key=lambda row: int(row["task"])))
