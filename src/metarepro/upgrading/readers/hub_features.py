"""Revision 2 computes in float32, unmasks ViT-MAE, and pools models that have no class token."""

from metarepro.store.files import read_json
from metarepro.store.records import Record
from metarepro.store.runs import RUNS

POOLED_AS_BEFORE = (
    "dinov2",
    "dinov2_with_registers",
    "vit",
    "deit",
    "beit",
    "swin",
    "resnet",
    "convnext",
    "convnextv2",
)


def is_spared(record: Record, entry: None) -> bool:
    configs = (read_json(RUNS / name / "model/config.json") for name in record["upstream"])
    return any(
        config.get("model_type") in POOLED_AS_BEFORE and config.get("dtype", config.get("torch_dtype")) == "float32"
        for config in configs
    )
