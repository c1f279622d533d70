"""Letting the compiler link when Python or torch is installed in a folder such as `My projects`."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def any_library_folder() -> Iterator[None]:
    """Torch 2.13 leaves `-L` folders unquoted, and then splits the command. LIBRARY_PATH needs no quotes."""
    from unittest.mock import patch

    from torch._inductor.cpp_builder import BuildOptionsBase

    listed = BuildOptionsBase.get_libraries_dirs
    own = os.environ.get("LIBRARY_PATH")

    def plain_folders(options: Any) -> list[str]:
        folders = listed(options)
        awkward = [folder for folder in folders if shlex.quote(folder) != folder]
        if awkward:
            os.environ["LIBRARY_PATH"] = os.pathsep.join(filter(None, [*awkward, own]))
        return [folder for folder in folders if folder not in awkward]

    with patch.dict(os.environ), patch.object(BuildOptionsBase, "get_libraries_dirs", plain_folders):
        yield
