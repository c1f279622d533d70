"""What defines a kind of user's data, in `kinds/`, and a built-in data set, in `builtin/`.

Each file there also has a function `prepare(out, *, sources, ...)`, which writes the store.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from metarepro.fields import Section, UserPath

# `windows` and `pool` are read by the task families of those names.
Store = Literal["images", "embeddings", "table", "windows", "pool"]


class Needs(NamedTuple):
    """What a config asks of its data: `ways` classes of `rows` examples, or tasks of over `shots` rows."""

    dataset: str
    ways: int | dict[str, int]
    rows: int
    shots: int
    largest_image: int


class Dataset(Section):
    """An entry under `datasets`. As it is, it says where a built-in data set is."""

    path: UserPath | None = None
    url: Annotated[str, Field(pattern="^(https?|ftp)://")] | None = None


class Kind(Dataset):
    """A user's own data set. A subclass adds the keys of its kind."""

    store: ClassVar[Store]
    path_may_be_pattern: ClassVar[bool] = False

    kind: str
    split: UserPath | None = None
    train_on: str | None = None

    def problem(self) -> str | None:
        """What is wrong with the entry's keys together."""
        return None

    def settings(self, needs: Needs) -> dict[str, Any]:
        """The arguments of `prepare` that decide what it stores, besides `sources`, `split` and `split_seed`.

        A path among them counts by its file's content.
        """
        return {}

    def checks(self, needs: Needs) -> dict[str, Any]:
        """Its arguments that can only stop it."""
        return {}


class Published(NamedTuple):
    """`holds` is part of a name in the right archive, or a key of the right pickle. `sha256` may be `md5:…`."""

    url: str
    sha256: str | None
    holds: str
    is_folder: bool = False
    subfolder: str = ""


@dataclass(frozen=True)
class BuiltIn:
    store: Store
    downloads: tuple[Published, ...] = ()
    # More arguments of `prepare`, and whether it takes `split_seed`.
    settings: dict[str, Any] = field(default_factory=dict)
    is_split_at_random: bool = False
    memory_mb: int = 1000
    note: str = ""
    # Of its images. In training they may be mirrored, or turned to make new classes.
    side: int = 0
    flip: bool = False
    turn: bool = False
