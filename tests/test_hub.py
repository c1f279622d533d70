"""Hugging Face backbones, on tiny models with random weights."""

import json

import numpy as np
import pytest
import torch
from builders import CPU, write_files
from checkouts import TINY_TASML
from own_data import planned, write_birds
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from metarepro.errors import InputError
from metarepro.jobs.making import finish
from metarepro.store.revisions import REVISIONS

transformers = pytest.importorskip("transformers")
from metarepro.networks.hub import hub_embedder  # noqa: E402

LAYERS = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = LAYERS | {"image_size": 16, "patch_size": 4}
TEXT = LAYERS | {"vocab_size": 9, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2}
STAGES = {"num_encoder_blocks": 1, "depths": [1], "hidden_sizes": [8], "num_attention_heads": [1], "sr_ratios": [1]}
IMAGES = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
PIXELS = torch.from_numpy(IMAGES).permute(0, 3, 1, 2) / 127.5 - 1


def saved(folder, name, processor="ViT", dtype=torch.float32, **settings):
    """The model, in float32, and with a processor that turns IMAGES into PIXELS."""
    torch.manual_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**settings)).eval()
    model.to(dtype).save_pretrained(folder)
    steps = {"size": {"height": 16, "width": 16}, "crop_size": 16, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(
        json.dumps(steps | {"image_processor_type": f"{processor}ImageProcessor"})
    )
    return model.float()


def of_images(model, x):
    return model.get_image_features(x).pooler_output


def class_token(model, x):
    return model(x).last_hidden_state[:, 0]


def unmasked(model, x):
    model.config.mask_ratio = 0.0
    return class_token(model, x)


CLIP = {"vision_config": VISION, "text_config": TEXT, "projection_dim": 6}
MODELS = {
    "CLIPModel": (CLIP | {"processor": "CLIP"}, of_images),
    "SiglipModel": ({"vision_config": VISION, "text_config": TEXT, "processor": "Siglip"}, of_images),
    "ViTForImageClassification": (VISION, lambda model, x: class_token(model.vit, x)),
    "ViTMAEModel": (VISION, unmasked),
    "DINOv3ViTModel": (VISION | {"processor": "DINOv3ViT"}, lambda model, x: model(x).pooler_output),
    "SegformerModel": (STAGES | {"processor": "Segformer"}, lambda model, x: model(x).last_hidden_state.mean((2, 3))),
    "IJepaModel": (VISION, lambda model, x: model(x).last_hidden_state.mean(1)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_pooled_features(name, tmp_path):
    settings, features = MODELS[name]
    model = saved(tmp_path, name, **settings)
    assert_close(hub_embedder(tmp_path, CPU, name)(IMAGES), features(model, PIXELS), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_are_run_in_float32(dtype, tmp_path):
    model = saved(tmp_path, "CLIPModel", "CLIP", dtype, **CLIP)
    assert load_file(tmp_path / "model.safetensors")["visual_projection.weight"].dtype == dtype
    assert_close(hub_embedder(tmp_path, CPU, "half")(IMAGES), of_images(model, PIXELS))


@pytest.mark.parametrize("name", ["CLIPModel", "SiglipModel"])
def test_the_model_sees_images_at_image_size(name, tmp_path):
    model = saved(tmp_path, name, **MODELS[name][0])
    wanted = model.get_image_features(PIXELS[..., :8, :8], interpolate_pos_encoding=True).pooler_output
    assert_close(hub_embedder(tmp_path, CPU, name, size=8)(IMAGES[:, :8, :8]), wanted)


def test_image_size_reaches_the_run_only_if_it_is_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("metarepro.experiments.datasets.pinned_commit", lambda *_: "1" * 40)
    write_birds(tmp_path / "birds", classes=2, images=1)
    for size in (None, 96):
        birds = {"kind": "images", "path": "birds", "image_size": size}
        plan = planned({"datasets": {"birds": birds}, "features": {"backbone": "a/b"}})
        assert {run.size for run in plan.pending.values() if run.stage == "hub_features"} == {size}


def test_other_models_are_refused_by_name(tmp_path):
    saved(tmp_path, "BertModel", **TEXT)
    with pytest.raises(InputError, match="model a/text cannot be a backbone"):
        hub_embedder(tmp_path, CPU, "a/text")
    saved(tmp_path, "ViTModel", **VISION)
    with pytest.raises(InputError, match="model a/vit cannot be a backbone at `image_size` 2"):
        hub_embedder(tmp_path, CPU, "a/vit", size=2)
    weights = load_file(tmp_path / "model.safetensors")
    save_file(
        {name: value for name, value in weights.items() if name != "layernorm.bias"}, tmp_path / "model.safetensors"
    )
    with pytest.raises(InputError, match="a/vit cannot be a backbone: its checkpoint lacks 'layernorm.bias'"):
        hub_embedder(tmp_path, CPU, "a/vit")


@pytest.mark.parametrize(
    ("config", "is_kept"),
    [
        ({"model_type": "dinov2", "torch_dtype": "float32"}, True),
        ({"model_type": "dinov2", "dtype": "float16"}, False),
        ({"model_type": "vit_mae", "dtype": "float32"}, False),
    ],
)
def test_runs_on_a_backbone_whose_features_were_right_are_kept(config, is_kept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("metarepro.experiments.datasets.pinned_commit", lambda *_: "1" * 40)
    write_birds(tmp_path / "birds", classes=10, images=2)
    settings = {"datasets": {"birds": {"kind": "images", "path": "birds"}}, "features": {"backbone": "a/b"}}
    settings["tasml"] = TINY_TASML | {"ways": 2, "queries": 1, "methods": ["raw"]}

    def written(run):
        write_files(run.folder, {"model/config.json": json.dumps(config).encode()})

    with monkeypatch.context() as earlier:
        earlier.delitem(REVISIONS, "hub_features")
        for run in planned(settings).work_for(["tasml_accuracy"]):
            finish(run, None if run.stage == "prepare" else written)
    left = {run.stage for run in planned(settings).work_for(["tasml_accuracy"])}
    assert not left if is_kept else left >= {"hub_features", "adapt"}
