"""The classes of each scored episode, drawn again from its random stream. Scores need not hold them."""

from functools import cache
from pathlib import Path

import pandas as pd

from metarepro.data.stores.labelled import LabelledSet
from metarepro.randomness import draw_classes, stream


@cache
def drawn(key: tuple[int | str, ...], count: int, available: int, ways: int) -> list[str]:
    return [" ".join(map(str, classes)) for classes in draw_classes(stream(*key), count, available, ways)]


def classes_of(scores: pd.DataFrame, store: str, ways: int) -> list[str]:
    """For each row of test scores. A target of TASML has a stream of its own; other episodes share one."""
    available = len(LabelledSet(Path(store)).class_ids("test"))
    if "target" in scores:
        targets = zip(scores["seed"].tolist(), scores["target"].tolist(), strict=True)
        return [drawn((seed, "test", target), 1, available, ways)[0] for seed, target in targets]
    episodes = drawn(("test",), int(scores["task"].max()) + 1, available, ways) if len(scores) else []
    return [episodes[task] for task in scores["task"]]
