"""A pretrained Hugging Face image model as a backbone, in float32. One that gives no sound features is refused."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoConfig, AutoImageProcessor, AutoModel, ViTImageProcessor

from metarepro.errors import InputError, some

Embed = Callable[[np.ndarray], Tensor]
LOCAL = {"local_files_only": True, "trust_remote_code": False}
# A checkpoint may lack these. A classifier's has no pooling layer, for one, which is then not used.
OPTIONAL = ("pooler", "mask_token", "num_batches_tracked")
CLASS_TOKENS = ("cls_token", "class_embedding")
# Arguments with which timm would read another file.
TIMM_SOURCES = ("checkpoint", "pretrained", "cache_dir")


def pooled(output: Any, has_pooler: bool, has_class_token: bool) -> Tensor:
    """The model's own pooling, or else its class token, or else the mean over positions."""
    if has_pooler and output.get("pooler_output") is not None:
        return output.pooler_output.flatten(1)
    hidden: Tensor = output.last_hidden_state
    if hidden.dim() == 4:
        return hidden.mean((2, 3))
    return hidden[:, 0] if has_class_token else hidden.mean(1)


def transformers_embedder(folder: Path, place: torch.device, size: int | None) -> Embed:
    config = AutoConfig.from_pretrained(folder, **LOCAL)
    if config.model_type == "vit_mae":
        # It would hide three quarters of each image, at random.
        config.mask_ratio = 0.0
    network, loading = AutoModel.from_pretrained(
        folder, config=config, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **LOCAL
    )
    if missing := [key for key in sorted(loading["missing_keys"]) if not any(word in key for word in OPTIONAL)]:
        raise ValueError(f"its checkpoint lacks {some(missing)}, which would be random")
    has_pooler = not any("pooler" in key for key in loading["missing_keys"])
    has_class_token = any(word in name for name, _ in network.named_parameters() for word in CLASS_TOKENS)
    # DINOv3's own processor needs torchvision, and does what ViT's does.
    is_dinov3 = config.model_type.startswith("dinov3")
    processor = (ViTImageProcessor if is_dinov3 else AutoImageProcessor).from_pretrained(folder, **LOCAL)
    # Models of images and text, such as CLIP, have a method for images alone.
    run = getattr(network.to(place).eval(), "get_image_features", network.forward)
    as_stored = {"do_resize": False, "do_center_crop": False} if size else {}
    stretched = {"interpolate_pos_encoding": True} if size else {}
    stretched = {key: value for key, value in stretched.items() if key in inspect.signature(run).parameters}

    def embed(batch: np.ndarray) -> Tensor:
        inputs = processor(list(batch), return_tensors="pt", input_data_format="channels_last", **as_stored)
        output = run(**inputs.to(place), **stretched)
        return output if isinstance(output, Tensor) else pooled(output, has_pooler, has_class_token)

    return embed


def timm_embedder(folder: Path, config: dict[str, Any], place: torch.device, size: int | None) -> Embed:
    """The input of its classifier."""
    try:
        import timm
    except (ImportError, RuntimeError) as error:
        raise ImportError(f"it needs timm, and a torchvision that was built for this torch ({error})") from None
    name, options = config["architecture"], config.get("model_args") or {}
    # A name such as hf-hub:owner/model is no architecture, and would be fetched.
    if name not in timm.list_models() or any(word in key for key in options for word in TIMM_SOURCES):
        raise ValueError(f"timm {timm.__version__} has no architecture {name} with the arguments {options}")
    options |= {key: config[key] for key in ("num_classes", "global_pool") if key in config}
    network = timm.create_model(name, **options)
    network.load_state_dict(load_file(folder / "model.safetensors"))
    if size and hasattr(network, "set_input_size"):
        network.set_input_size(img_size=(size, size))
    network.to(place).eval()
    as_stored = {"input_size": (3, size, size), "crop_pct": 1.0} if size else {}
    transform = timm.data.create_transform(**timm.data.resolve_data_config(as_stored, config["pretrained_cfg"]))

    def embed(batch: np.ndarray) -> Tensor:
        x = torch.stack([transform(Image.fromarray(image)) for image in batch]).to(place)
        return network.forward_head(network.forward_features(x), pre_logits=True).flatten(1)

    return embed


@torch.no_grad()
def hub_embedder(folder: Path, place: torch.device, name: str, size: int | None = None) -> Embed:
    """With a `size`, images have that side and are not resized."""
    trial = np.random.default_rng(0).integers(256, size=(2, size or 32, size or 32, 3), dtype=np.uint8)
    try:
        config = json.loads((folder / "config.json").read_bytes())
        is_timm = "pretrained_cfg" in config
        embed = timm_embedder(folder, config, place, size) if is_timm else transformers_embedder(folder, place, size)
        first, second = embed(trial), embed(trial)
        if not torch.allclose(first, second, rtol=1e-3, atol=1e-3 * float(first.abs().max())):
            raise ValueError("its features are random, or not finite")
    except Exception as error:  # Hundreds of architectures each fail in their own way.
        at_size = f" at `image_size` {size}" if size else ""
        raise InputError(f"The Hugging Face model {name} cannot be a backbone{at_size}: {str(error).strip()}") from None
    return embed
