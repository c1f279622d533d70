"""Boosted trees as the pooled model. They are kept as LightGBM's plain text, which loads without running code."""

from dataclasses import dataclass, field

import lightgbm
import numpy as np
import torch
from torch import Tensor

from metarepro.learners.tables.fitted import Pooled
from metarepro.tensors import Params


def as_tensor(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


@dataclass(kw_only=True)
class BoostedTrees(Pooled):
    # By output: the text that was last parsed, and its trees.
    parsed: dict[int, tuple[Tensor, lightgbm.Booster]] = field(default_factory=dict, repr=False)

    def trees(self, params: Params, output: int) -> lightgbm.Booster:
        text = params[f"trees{output}"]
        if output not in self.parsed or self.parsed[output][0] is not text:
            self.parsed[output] = text, lightgbm.Booster(model_str=text.numpy().tobytes().decode())
        return self.parsed[output][1]

    def pooled(self, params: Params, x: Tensor) -> Tensor:
        rows, threads = x.flatten(0, -2).numpy(), torch.get_num_threads()
        found = np.zeros((len(rows), self.model.outputs))
        for output in range(self.model.outputs) if len(rows) else ():
            found[:, output] = np.asarray(self.trees(params, output).predict(rows, num_threads=threads))
        return torch.from_numpy(found).unflatten(0, x.shape[:-1])
