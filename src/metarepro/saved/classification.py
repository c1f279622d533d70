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
from metarepro.saved.regression import as_array
from metarepro.tensors import Params

IMAGES_PER_BATCH = 32


def pixels(image: Any, size: int, levels: Levels | None, argument: str) -> np.ndarray:
    """Prepared exactly as the training images were."""
    if isinstance(image, str | PathLike):
        path = Path(image)
        if not path.is_file():
            raise InputError(f"{argument} names the image {path}, which does not exist.")
        file = ImageFile(path.parent, PurePosixPath(path.name), lambda: path.open("rb"))
        return np.asarray(decode(file, size, levels))
    if not isinstance(image, Image.Image):
        array = as_array(image)
        is_deep = levels and array.dtype.kind in "uif" and array.dtype != np.uint8
        if not (is_deep or array.dtype == np.uint8) or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
            raise InputError(
                f"{argument} holds {array.dtype} of shape {array.shape}. Give a list of images: paths, Pillow images, "
                "or uint8 arrays (height, width, 3)."
            )
        image = scaled(array, levels) if is_deep else Image.fromarray(array)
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
            if isinstance(values, str | PathLike | Image.Image | pd.DataFrame):
                raise InputError(f"{argument} should be a list of images, even of one.")
            x = np.stack([pixels(image, self.size, self.levels, argument) for image in values])
            if self.embed is None:
                return torch.from_numpy(x)
            batches = np.array_split(x, -(-len(x) // IMAGES_PER_BATCH))
            x = torch.cat([self.embed(batch) for batch in batches]).float().numpy()
        x = unit_length(x)
        return torch.from_numpy(x if self.centre is None else unit_length(x - self.centre))


class Labels:
    """A support's labels. `fixed` says that the model has a head of its own, for `ways` classes."""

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

    def decode(self, prediction: Tensor, x: Any) -> Any:
        if not prediction.isfinite().all():
            raise InputError("Adapting to this support diverged, so there is no prediction. Try another model.")
        labels = self.classes[prediction[:, : len(self.classes)].argmax(1).numpy()]
        if isinstance(x, pd.DataFrame | pd.Series):
            return pd.Series(labels, x.index)
        return torch.from_numpy(labels).to(x.device) if isinstance(x, Tensor) and self.are_tensor else labels
