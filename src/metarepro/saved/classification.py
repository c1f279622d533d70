"""Between a user's examples and labels, and the tensors of a classifier."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor

from metarepro.data.readers.image_files import ImageFile, decode, scaled, standardised
from metarepro.data.readers.names import column_position
from metarepro.data.stores.labelled import unit_length
from metarepro.data.stores.levels import Levels
from metarepro.errors import InputError
from metarepro.saved.backbones import restored_backbone
from metarepro.saved.regression import PANDAS, as_array
from metarepro.tensors import Params, Points

IMAGES_PER_BATCH = 32
MOST_SUBSETS = 32


def image_array(image: Any, levels: Levels | None, argument: str) -> np.ndarray:
    """(height, width) or (height, width, channels). Where both ends could be the channels, the last one is.

    It holds bytes, unless the model was trained on deeper images and so has `levels` to scale their numbers by.
    """
    given = array = as_array(image)
    if array.ndim == 3 and array.shape[2] not in (1, 3, 4):
        array = np.moveaxis(array, 0, 2)
    is_deep = levels and array.dtype.kind in "uif"
    if not is_deep and array.dtype.kind == "f" and ((array >= 0) & (array <= 1)).all():
        array = np.rint(255 * array.astype(np.float32)).astype(np.uint8)
    if not (is_deep or array.dtype == np.uint8) or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(
            f"{argument} holds {given.dtype} of shape {given.shape}. Give a list of images: paths, Pillow images, or "
            "arrays with channels first or last, of uint8 or of numbers from 0 to 1. Do not normalise them."
        )
    return array[..., 0] if array.shape[2:] == (1,) else array


def pixels(image: Any, size: int, levels: Levels | None, argument: str) -> np.ndarray:
    """Prepared exactly as the training images were."""
    if isinstance(image, str | PathLike):
        path = Path(image)
        if not path.is_file():
            raise InputError(f"{argument} names the image {path}, which does not exist.")
        file = ImageFile(path.parent, PurePosixPath(path.name), lambda: path.open("rb"))
        return np.asarray(decode(file, size, levels))
    if not isinstance(image, Image.Image):
        array = image_array(image, levels, argument)
        image = Image.fromarray(array) if array.dtype == np.uint8 else scaled(array, levels)
    return np.asarray(standardised(image, size, levels))


class Examples:
    """Images or embeddings, taken through the steps that the model's own were: backbone, unit length, centring."""

    def __init__(self, description: dict[str, Any], groups: dict[str, Params]) -> None:
        self.width, self.size, self.columns = (description[key] for key in ("inputs", "image_size", "columns"))
        self.levels = description.get("image_levels")
        self.embed: Callable[[np.ndarray], Tensor] | None = None
        if description["backbone"]:
            self.embed = restored_backbone(description["backbone"], groups.get("backbone", {}), self.size)
        self.centre = groups["centre"]["mean"].numpy() if "centre" in groups else None

    def embeddings(self, values: Any, argument: str) -> np.ndarray:
        if isinstance(values, pd.DataFrame) and self.columns and set(self.columns) & set(map(str, values)):
            names = list(map(str, values))
            values = values.iloc[:, [column_position(names, name, argument) for name in self.columns]]
        if isinstance(values, pd.DataFrame | pd.Series):
            values = values.squeeze("columns") if isinstance(values, pd.DataFrame) and self.width > 1 else values
            values = values.to_numpy().tolist()
        try:
            x = as_array(values, np.float32)
        except (ValueError, TypeError) as error:
            raise InputError(f"{argument} should hold embeddings alone, (rows, {self.width}): {error}") from None
        if x.shape[1:] != (self.width,):
            raise InputError(f"{argument} has shape {x.shape}. Give embeddings, (rows, {self.width}).")
        return x

    def encode(self, values: Any, argument: str) -> Tensor:
        if self.size is None:
            x = self.embeddings(values, argument)
        else:
            # One image's rows, or its three channels, would pass for grey images.
            shape: tuple[int, ...] = getattr(values, "shape", ())
            is_one_array = len(shape) == 3 and (shape[2] == 3 or (shape[0] == 3 and isinstance(values, Tensor)))
            if is_one_array or isinstance(values, str | PathLike | Image.Image | pd.DataFrame):
                raise InputError(f"{argument} should be a list of images, even of one, or a batch with four axes.")
            x = np.stack([pixels(image, self.size, self.levels, argument) for image in values])
            if self.embed is None:
                return torch.from_numpy(x)
            batches = np.array_split(x, -(-len(x) // IMAGES_PER_BATCH))
            x = torch.cat([self.embed(batch) for batch in batches]).float().numpy()
        x = unit_length(x)
        return torch.from_numpy(x if self.centre is None else unit_length(x - self.centre))


def balanced_subsets(codes: np.ndarray) -> np.ndarray:
    """(subsets, rows), each with as many rows of every class as the rarest has. Larger classes take turns."""
    counts = np.bincount(codes)
    if counts.min() == counts.max():
        return np.arange(len(codes))[None]
    subsets = min(-(-counts.max() // counts.min()), MOST_SUBSETS)
    turns = np.arange(subsets * counts.min()).reshape(subsets, -1)
    # A class too large for all its rows to have a turn gives them evenly from first to last.
    places = [turns * count // turns.size if count > turns.size else turns % count for count in counts]
    return np.concatenate([np.flatnonzero(codes == code)[own] for code, own in enumerate(places)], 1)


class Labels:
    """A support's labels. `fixed` says that the model has a head of its own, for `ways` classes.

    Learners were trained on equal shots, and most take a class's share of the support for its chance. So each adapts
    to balanced `subsets`, as separate tasks, and their scores are averaged.
    """

    def __init__(self, ways: int, fixed: bool, y: Any) -> None:
        labels, self.are_tensor = as_array(y), isinstance(y, Tensor)
        if labels.shape[1:] not in ((), (1,)) or pd.isna(labels).any():
            raise InputError(
                f"support_y should hold one label for each example, with no gaps. Its shape is {labels.shape}."
            )
        codes, self.classes = pd.factorize(labels.ravel(), sort=True)
        if fixed and len(self.classes) > ways:
            raise InputError(
                f"support_y has {len(self.classes)} classes, and this model was trained for {ways}. "
                "Train with more `ways`, or use a model with the ridge head (raw, ls, tasml), which takes any number."
            )
        self.encoded = torch.eye(max(ways, len(self.classes)))[codes]
        self.subsets = torch.from_numpy(balanced_subsets(codes))
        self.shots = self.subsets.shape[1] // len(self.classes)

    def balanced(self, support: Points) -> Points:
        return Points(*(tensor[0, self.subsets] for tensor in support))

    def own_scores(self, prediction: Tensor) -> Tensor:
        if not prediction.isfinite().all():
            raise InputError("Adapting to this support diverged, so there is no prediction. Try another model.")
        return prediction[:, : len(self.classes)]

    def probabilities(self, logits: Tensor, x: Any) -> Any:
        shares = self.own_scores(logits).double().softmax(1)
        if isinstance(x, PANDAS):
            return pd.DataFrame(shares.numpy(), x.index, self.classes)
        return shares.to(x.device, torch.float32) if isinstance(x, Tensor) else shares.numpy()

    def decode(self, prediction: Tensor, x: Any) -> Any:
        labels = self.classes[self.own_scores(prediction).argmax(1).numpy()]
        if isinstance(x, PANDAS):
            return pd.Series(labels, x.index)
        return torch.from_numpy(labels).to(x.device) if isinstance(x, Tensor) and self.are_tensor else labels
