"""A saved model, ready to adapt to a new task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.saved.bank import Bank, fine_tuned
from metarepro.saved.classification import Examples, Labels
from metarepro.saved.files import allowed_component, read_model
from metarepro.saved.regression import Columns, Numbers
from metarepro.tensors import Points
from metarepro.training.hardware import fast_precision
from metarepro.training.setup import Setup, assemble

CPU = torch.device("cpu")
NUMBERS_PER_CHUNK, MOST_ROWS_PER_CHUNK = 2**20, 4096


class SavedModel:
    """`dataset`, `method`, `shots` and `seed` say what was trained. A support may have another size than `shots`."""

    def __init__(self, path: Path, plugins: Sequence[Path]) -> None:
        description, groups = read_model(path)
        self.path, self.params = path, groups.get("params", {})
        self.dataset, self.method, self.shots, self.seed = (
            description[key] for key in ("dataset", "method", "shots", "seed")
        )
        if not all(value.isfinite().all() for value in self.params.values()):
            raise InputError(f"Every seed of {path} diverged in training. Lower its rate, or use another method.")
        learner, model, loss = (
            allowed_component(path, role, description[role], plugins) for role in ("learner", "model", "loss")
        )
        source = Component(Bank.__module__, "Bank", {"description": description, "tensors": groups.get("bank", {})})
        self.setup = Setup(source=source, model=model, learner=learner, loss=loss)
        self.learner, bank = assemble(self.setup, CPU)
        assert isinstance(bank, Bank)
        self.bank = bank
        self.inputs: Columns | Examples
        self.outputs: Columns | None = None
        if "output_columns" in description:
            self.inputs, self.outputs = (
                Columns(description[key], description["named"]) for key in ("input_columns", "output_columns")
            )
        else:
            self.inputs = Examples(description, groups)

    def __repr__(self) -> str:
        return f"<metarepro model: {self.method} on {self.dataset}, {self.shots}-shot>"

    @torch.no_grad()
    def adapt(self, support_x: Any, support_y: Any) -> "Adapted":
        """The model itself is left as it is, so it can adapt to any number of tasks."""
        if not len(support_x) == len(support_y) > 0:
            raise InputError(
                f"support_x has {len(support_x)} rows, and support_y {len(support_y)}. Give both the same."
            )
        has_head = any(name.startswith("head.") for name in self.params)
        y = Numbers(self.outputs, support_y) if self.outputs else Labels(self.bank.outputs, has_head, support_y)
        support, params = Points(self.inputs.encode(support_x, "support_x")[None], y.encoded[None]), self.params
        if self.bank.tasml:
            params = fine_tuned(assemble(self.setup, CPU, fast_precision(CPU))[0], params, self.bank, support)
        return Adapted(self, self.learner.adapt(params, support), y)


@dataclass(frozen=True, repr=False)
class Adapted:
    model: SavedModel
    state: Any
    support_y: Numbers | Labels

    @torch.no_grad()
    def predict(self, x: Any) -> Any:
        """Outputs in the user's units, or the support's own labels: one for each row of `x`."""
        if not len(x):
            raise InputError("x has no rows to predict.")
        encoded = self.model.inputs.encode(x, "x")
        chunks = encoded.split(min(MOST_ROWS_PER_CHUNK, 1 + NUMBERS_PER_CHUNK // encoded[0].numel()))
        prediction = torch.cat([self.model.learner.predict(self.state, chunk[None])[0] for chunk in chunks])
        return self.support_y.decode(prediction, x)
