"""One entry under `datasets`."""

from typing import Annotated, Literal

from pydantic import Field

from metarepro.config.fields import Count, Section, UserPath


class Dataset(Section):
    kind: Literal["images"] | None = None
    path: UserPath | None = None
    url: Annotated[str, Field(pattern="^(https?|ftp)://")] | None = None
    split: UserPath | None = None
    image_size: Annotated[Count, Field(ge=8, le=512)] | None = None
    flip: bool = False
