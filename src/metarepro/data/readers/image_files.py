"""Finding and decoding the images in a folder or a zip."""

import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from metarepro.data.readers.archives import Opener, list_files
from metarepro.errors import InputError

SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageFile(NamedTuple):
    source: Path
    name: PurePosixPath
    open: Opener


def list_images(source: Path) -> list[ImageFile]:
    files = [ImageFile(source, *entry) for entry in list_files(source).items() if entry[0].suffix.lower() in SUFFIXES]
    if not files:
        raise InputError(f"{source} holds no images ({', '.join(sorted(SUFFIXES))}).")
    return files


def standardised(image: Image.Image, size: int | None) -> Image.Image:
    """Upright 8-bit RGB on white; with `size`, the central square at that size."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit values at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    return ImageOps.fit(image, (size, size), Image.Resampling.LANCZOS) if size else image


def decode(file: ImageFile, size: int | None = None) -> Image.Image:
    try:
        with file.open() as content:
            image = Image.open(io.BytesIO(content.read()))
        if size:
            image.draft("RGB", (2 * size, 2 * size))
        return standardised(image, size)
    except (OSError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error, Image.DecompressionBombError) as error:
        raise InputError(f"{file.name} in {file.source} is damaged. Replace or remove it. ({error})") from None
