"""Finding and decoding the images in a folder or a zip."""

import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from PIL import ImageFile as PillowFile

from metarepro.data.readers.archives import Opener, list_files
from metarepro.data.stores.levels import SIXTEEN_BITS, Levels, eight_bits
from metarepro.errors import InputError

SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pfm"),
    *(".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
}
# Photos that Pillow cannot decode.
REFUSED = {".heic": "HEIC", ".heif": "HEIF", ".hif": "HEIF", ".jxl": "JPEG XL"}
DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")
# TIFF's tags, and two of their values.
BITS_PER_SAMPLE, PLANAR_CONFIGURATION, SAMPLE_FORMAT = 258, 284, 339
SEPARATE_PLANES = SIGNED = 2


class ImageFile(NamedTuple):
    source: Path
    name: PurePosixPath
    open: Opener


def images_and_others(source: Path) -> tuple[list[ImageFile], list[PurePosixPath]]:
    files = list_files(source)
    images = [ImageFile(source, *entry) for entry in files.items() if entry[0].suffix.lower() in SUFFIXES]
    others = [name for name in files if name.suffix.lower() not in SUFFIXES]
    if photos := [name for name in others if name.suffix.lower() in REFUSED]:
        converted = {file.name.with_suffix("") for file in images}
        if lost := [name for name in photos if name.with_suffix("") not in converted]:
            raise InputError(
                f"{source} holds {len(lost):,} {REFUSED[lost[0].suffix.lower()]} images, such as {lost[0]}, and that "
                "format is not read. Save each as JPEG or PNG, beside it and under the same name, or remove it."
            )
    if not images:
        raise InputError(f"{source} holds no images ({', '.join(sorted(SUFFIXES))}).")
    return images, others


def list_images(source: Path) -> list[ImageFile]:
    return images_and_others(source)[0]


def raw_mode(tile: PillowFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def is_deep_colour(image: Image.Image) -> bool:
    """It shows only until the image is loaded."""
    return any(DEEP_COLOUR.fullmatch(raw_mode(tile)) for tile in getattr(image, "tile", ()))


def tiff_tag(image: Image.Image, tag: int) -> int:
    """Its first value, or 0."""
    value = getattr(image, "tag_v2", {}).get(tag, 0)
    return int(value[0] if isinstance(value, tuple) else value)


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F")) or is_deep_colour(image) or tiff_tag(image, SAMPLE_FORMAT) == SIGNED


def one_byte(image: PillowFile.ImageFile, is_low: bool) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one."""

    def swapped(tile: PillowFile._Tile) -> PillowFile._Tile:
        mode = raw_mode(tile)
        mode = mode[:-1] + {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}[mode[-1]]
        return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)

    assert image.fp
    image.fp.seek(0)
    again = Image.open(io.BytesIO(image.fp.read()))
    again.tile = list(map(swapped, again.tile)) if is_low else again.tile
    return np.asarray(ImageOps.exif_transpose(again), np.uint16)


def deep_values(image: Image.Image) -> np.ndarray:
    """Upright, as (height, width) or (height, width, channels)."""
    if isinstance(image, PillowFile.ImageFile) and is_deep_colour(image):
        return one_byte(image, False) << 8 | one_byte(image, True)
    values = np.asarray(ImageOps.exif_transpose(image))
    # Pillow takes all 8-bit TIFFs for unsigned, and all 32-bit ones for signed.
    if image.mode in ("L", "I") and tiff_tag(image, BITS_PER_SAMPLE) == 8 * values.itemsize:
        return values.view(f"{'i' if tiff_tag(image, SAMPLE_FORMAT) == SIGNED else 'u'}{values.itemsize}")
    return values


def scaled(values: np.ndarray, levels: Levels | None) -> Image.Image:
    if not levels and (values.dtype.kind == "f" or values.min() < 0 or values.max() >= 2**16):
        raise InputError(
            "This model was trained on 8-bit images, and has no scale for float or signed ones. Convert it."
        )
    pixels = eight_bits(values, levels or SIXTEEN_BITS)
    if values.shape[2:] == (4,):
        pixels[..., 3] = eight_bits(values[..., 3], SIXTEEN_BITS)
    return Image.fromarray(pixels)


def standardised(image: Image.Image, size: int | None, levels: Levels | None = None) -> Image.Image:
    """Upright 8-bit RGB on white; with `size`, the central square at that size."""
    image = scaled(deep_values(image), levels) if is_deep(image) else ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    return ImageOps.fit(image, (size, size), Image.Resampling.LANCZOS) if size else image


@contextmanager
def opened_image(file: ImageFile, size: int | None = None) -> Iterator[Image.Image]:
    """Not yet decoded. With `size`, a JPEG skips the detail that will not be needed."""
    try:
        with file.open() as content:
            image = Image.open(io.BytesIO(content.read()))
        is_planar = image.format == "TIFF" and tiff_tag(image, PLANAR_CONFIGURATION) == SEPARATE_PLANES
        if is_planar and len(image.getbands()) > 1 and tiff_tag(image, BITS_PER_SAMPLE) > 8:
            raise Image.UnidentifiedImageError  # Pillow would open it, and mix up its bytes.
        if size:
            image.draft("RGB", (2 * size, 2 * size))
        yield image
    except (OSError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error, Image.DecompressionBombError) as error:
        cause = f" ({error})"
        if isinstance(error, Image.UnidentifiedImageError):
            cause = ", or of a kind that is not read, such as float64, colour floats or 16-bit colour planes"
        raise InputError(
            f"{file.name} in {file.source} is damaged{cause}. Replace it with a PNG, a JPEG or a grey TIFF of whole "
            "numbers or float32, or remove it."
        ) from None


def decode(file: ImageFile, size: int | None = None, levels: Levels | None = None) -> Image.Image:
    with opened_image(file, size) as image:
        return standardised(image, size, levels)
