"""timm's checkpoints as backbones. `.ci/run` runs this file alone, with timm and torchvision kept apart."""

import json
from importlib.metadata import version
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from builders import CPU
from safetensors.torch import save_file
from torch.testing import assert_close

from metarepro.errors import InputError
from metarepro.saved.backbones import restored_backbone, stored_backbone

if not find_spec("timm"):
    pytest.skip("timm is not installed", allow_module_level=True)
if torch.__version__.endswith("+cpu") and not version("torchvision").endswith("+cpu"):
    # That torchvision cannot load its operators, and stops its import at these two, which timm does not use.
    for operator in ("nms", "qnms"):
        torch.library.define(f"torchvision::{operator}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

import timm  # noqa: E402

from metarepro.networks.hub import hub_embedder  # noqa: E402

IMAGES = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
PIXELS = torch.from_numpy(IMAGES).permute(0, 3, 1, 2) / 127.5 - 1
MODELS = {"test_resnet": {}, "vit_tiny_patch16_224": {"img_size": 32, "depth": 1, "embed_dim": 12}}


def saved(folder, name, dtype=torch.float32):
    """As timm writes a model for the hub."""
    model = timm.create_model(name, num_classes=4, **MODELS[name]).eval().to(dtype)
    model.pretrained_cfg |= {"input_size": (3, 32, 32), "crop_pct": 1.0, "mean": (0.5,) * 3, "std": (0.5,) * 3}
    timm.models._hub.save_for_hf(model, folder, model_args=MODELS[name], safe_serialization=True)
    model.float().reset_classifier(0)
    return model


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_input_of_its_classifier_also_from_a_model_file(name, dtype, tmp_path):
    wanted = saved(tmp_path, name, dtype)(PIXELS)
    assert_close(hub_embedder(tmp_path, CPU, name)(IMAGES), wanted)
    assert_close(restored_backbone(*stored_backbone(SimpleNamespace(settings={}), tmp_path), 32)(IMAGES), wanted)


@pytest.mark.parametrize("name", MODELS)
def test_the_model_sees_images_at_image_size(name, tmp_path):
    model = saved(tmp_path, name)
    if "vit" in name:
        model.set_input_size((16, 16))
    assert_close(hub_embedder(tmp_path, CPU, name, size=16)(IMAGES[:, :16, :16]), model(PIXELS[..., :16, :16]))


@pytest.mark.parametrize(
    "changes",
    [{"architecture": "no_such_net"}, {"architecture": "local-dir:."}, {"model_args": {"checkpoint_path": "x"}}],
)
def test_a_config_names_only_an_architecture(changes, tmp_path):
    saved(tmp_path, "test_resnet")
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | changes))
    with pytest.raises(InputError, match="model timm/odd cannot be a backbone: timm .* has no architecture"):
        hub_embedder(tmp_path, CPU, "timm/odd")


def test_missing_weights_are_refused(tmp_path):
    save_file(saved(tmp_path, "test_resnet").layer1.state_dict(), tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="(?s)timm/odd cannot be a backbone.*Missing key"):
        hub_embedder(tmp_path, CPU, "timm/odd")
