"""What a model file predicts on seeded inputs. It uses only what every release has."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

import metarepro


def predictions(path):
    """A classifier's are its scores for each class, which show smaller changes than its labels."""
    model, rng = metarepro.load(path, ["frozen_method.py"]), np.random.default_rng(0)
    if model.dataset == "shops":
        x = pd.read_csv("shops.csv")[:12]
        y = x["sales"][:6]
    elif model.outputs:
        x, y = rng.normal(size=(12, len(model.inputs.columns))), rng.normal(size=(6, len(model.outputs.columns)))
    else:
        x = rng.integers(256, size=(12, 8, 8, 3), dtype=np.uint8) if model.inputs.size else rng.random((12, 12))
        y = np.arange(6) % 2
    # bfloat16 would make fine-tuning differ between machines.
    with patch("torch.cpu._is_avx512_bf16_supported", bool), torch.no_grad():
        adapted = model.adapt(x[:6], y)
        if model.outputs:
            return np.ravel(adapted.predict(x[6:])).tolist()
        return model.learner.predict(adapted.state, model.inputs.encode(x[6:], "x")[None]).flatten().tolist()
