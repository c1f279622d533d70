"""Finding and decoding the images in a folder or a zip."""

import io
import os
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from metarepro.errors import InputError

SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageFile(NamedTuple):
    source: Path
    name: PurePosixPath
    read: Callable[[], bytes]


def list_images(source: Path) -> list[ImageFile]:
    """In order of name, without hidden files and the `__MACOSX` copies that macOS adds to a zip."""
    readers: dict[str, Callable[[], bytes]]
    if source.is_dir():
        paths = [Path(folder, name) for folder, _, names in os.walk(source, followlinks=True) for name in names]
        readers = {path.relative_to(source).as_posix(): path.read_bytes for path in paths}
    elif zipfile.is_zipfile(source):
        archive = zipfile.ZipFile(source)
        readers = {name: partial(archive.read, name) for name in archive.namelist()}
    else:
        raise InputError(f"{source} is neither a folder nor a whole zip file.")
    files = [
        ImageFile(source, name, readers[text])
        for text in sorted(readers)
        if (name := PurePosixPath(text)).suffix.lower() in SUFFIXES
        and not any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
    ]
    if not files:
        raise InputError(f"{source} holds no images ({', '.join(sorted(SUFFIXES))}).")
    return files


def decode(file: ImageFile, size: int | None = None) -> Image.Image:
    """Upright 8-bit RGB on white; with `size`, the central square at that size."""
    try:
        image: Image.Image = Image.open(io.BytesIO(file.read()))
        if size:
            image.draft("RGB", (2 * size, 2 * size))
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit values at 255.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
    except (OSError, ValueError, SyntaxError, zipfile.BadZipFile, Image.DecompressionBombError) as error:
        raise InputError(f"{file.name} in {file.source} is damaged. Replace or remove it. ({error})") from None
    return ImageOps.fit(image, (size, size), Image.Resampling.LANCZOS) if size else image
