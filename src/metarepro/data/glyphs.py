"""A many-class image set that needs no download: distorted letters from matplotlib's DejaVu fonts."""

import unicodedata
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from metarepro.errors import InputError
from metarepro.randomness import stream

SIZE, CANVAS = 28, 48
FONTS = ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSerif.ttf", "DejaVuSerif-Bold.ttf"]
# Two letters whose blurred pictures correlate above this, in any font and even after a turn, are look-alikes.
MOST_ALIKE, TURNS = 0.74, (-50, -25, 0, 25, 50)
# From here on, Unicode holds pieces of boxes and brackets, which are little more than a stroke.
FIRST_LINE_PIECE = 0x2300


def render(letter: str, font: ImageFont.FreeTypeFont) -> np.ndarray:
    """Cropped and scaled to one size, so that letters which differ only in size are seen to be alike."""
    sheet = Image.new("L", (3 * CANVAS, 3 * CANVAS))
    ImageDraw.Draw(sheet).text((CANVAS, CANVAS), letter, fill=255, font=font)
    ink = ImageOps.pad(sheet.crop(sheet.getbbox()), (CANVAS * 2 // 3, CANVAS * 2 // 3))
    return np.asarray(ImageOps.expand(ink, CANVAS // 6), dtype=np.float32) / 255


def likeness_vectors(pictures: np.ndarray) -> np.ndarray:
    """(fonts, pixels), such that a dot product is a correlation."""
    blurred = ndimage.gaussian_filter(pictures, (0, 1.0, 1.0)).reshape(len(pictures), -1)
    centred = blurred - blurred.mean(1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def distinct_letters(count: int) -> dict[str, np.ndarray]:
    """`count` letters, each as (fonts, CANVAS, CANVAS), no two alike."""
    paths = [str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)) for name in FONTS]
    fonts = [ImageFont.truetype(path, CANVAS) for path in paths]
    shared = set.intersection(*(set(FT2Font(path).get_charmap()) for path in paths))
    letters: dict[str, np.ndarray] = {}
    kept = np.empty((0, len(fonts), CANVAS**2), dtype=np.float32)
    for letter in map(chr, sorted(code for code in shared if code < FIRST_LINE_PIECE)):
        # A decomposition marks an accented form of another letter.
        if unicodedata.category(letter) not in ("Lu", "Ll", "Lo", "Nd", "Sc", "Sm", "So") or unicodedata.decomposition(
            letter
        ):
            continue
        if any(font.getmask(letter).getbbox() is None for font in fonts):
            continue
        pictures = np.stack([render(letter, font) for font in fonts])
        if np.einsum("kfp,fp->kf", kept, likeness_vectors(pictures)).max(initial=0) < MOST_ALIKE:
            letters[f"U+{ord(letter):04X}"] = pictures
            turned = [ndimage.rotate(pictures, angle, axes=(1, 2), reshape=False, order=1) for angle in TURNS]
            kept = np.concatenate([kept, [likeness_vectors(variant) for variant in turned]])
            if len(letters) == count:
                return letters
    raise InputError(f"The fonts hold {len(letters)} distinct letters, fewer than the {count} asked for.")


def distorted(name: str, pictures: np.ndarray, count: int) -> np.ndarray:
    """(count, SIZE, SIZE, 3): a random font, turned, sheared, shifted and warped, under noise."""
    rng = stream("glyphs", name)
    angle = rng.uniform(-0.6, 0.6, count)
    turn = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], 1).reshape(count, 2, 2)
    linear = turn @ (np.eye(2) + rng.uniform(-0.25, 0.25, (count, 2, 2))) * CANVAS / SIZE
    grid = np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2
    warp = 22 * ndimage.gaussian_filter(rng.normal(size=(count, 2, SIZE, SIZE)), (0, 0, 3, 3))
    centre = CANVAS / 2 + rng.uniform(-4, 4, (count, 2, 1, 1))
    rows, columns = (np.einsum("nij,jhw->nihw", linear, grid) + warp + centre).swapaxes(0, 1)
    font = np.broadcast_to(rng.integers(len(pictures), size=(count, 1, 1)), rows.shape)
    ink = ndimage.map_coordinates(pictures, np.stack([font, rows, columns]), order=1)
    noisy = 0.2 + 0.6 * ink + rng.normal(0, 0.2, ink.shape)
    return np.repeat((255 * noisy.clip(0, 1)).astype(np.uint8)[..., None], 3, axis=-1)
