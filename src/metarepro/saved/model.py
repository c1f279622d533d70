"""A saved model, ready to adapt to a new task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.saved.bank import Bank, fine_tuned
from metarepro.saved.classification import Examples, Labels
from metarepro.saved.files import allowed_component, read_model, with_network
from metarepro.saved.regression import Columns, Numbers, matched
from metarepro.saved.temperature import scale_at
from metarepro.tensors import Points
from metarepro.training.calibration import USUAL_LEVEL, at_level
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
        # By the support's size: a regression model's factors for its spread, or a classifier's for its scores.
        self.factors = {int(size): factors for size, factors in groups.get("calibration", {}).items()}
        self.inputs: Columns | Examples
        self.outputs: Columns | None = None
        if "output_columns" in description:
            named, missing = description["named"], description.get("missing")
            self.inputs = Columns(description["input_columns"], named, missing, filled=named)
            self.outputs = Columns(description["output_columns"], named, missing, filled=False)
        else:
            backbone = description["backbone"] and with_network(path, description["backbone"], plugins)
            self.inputs = Examples(description | {"backbone": backbone}, groups)

    def __repr__(self) -> str:
        return f"<metarepro model: {self.method} on {self.dataset}, {self.shots}-shot>"

    @torch.no_grad()
    def adapt(self, support_x: Any, support_y: Any) -> "Adapted":
        """The model itself is left as it is, so it can adapt to any number of tasks.

        A regression model gives its prior if the support is empty.
        """
        if len(support_x) != len(support_y):
            raise InputError(
                f"support_x has {len(support_x)} rows, and support_y {len(support_y)}. Give both the same."
            )
        if not (len(support_x) or self.outputs):
            raise InputError("The support is empty. A classifier needs an example of each class.")
        support_y = matched(support_x, support_y)
        has_head = any(name.startswith("head.") for name in self.params)
        y = Numbers(self.outputs, support_y) if self.outputs else Labels(self.bank.outputs, has_head, support_y)
        support, params = Points(self.inputs.encode(support_x, "support_x")[None], y.encoded[None]), self.params
        if self.bank.tasml and len(support_x):
            params = fine_tuned(assemble(self.setup, CPU, fast_precision(CPU))[0], params, self.bank, support)
        if isinstance(y, Labels):
            support = y.balanced(support)
        return Adapted(self, self.learner.adapt_to_any(params, support), y)


@dataclass(frozen=True, repr=False)
class Adapted:
    model: SavedModel
    state: Any
    support_y: Numbers | Labels

    @torch.no_grad()
    def computed(self, function: Callable[[Any, Tensor], Tensor], x: Any) -> Tensor:
        if not len(x):
            raise InputError("x has no rows to predict.")
        encoded = self.model.inputs.encode(x, "x")
        tasks = len(self.support_y.subsets) if isinstance(self.support_y, Labels) else 1
        chunks = encoded.split(1 + min(MOST_ROWS_PER_CHUNK - 1, NUMBERS_PER_CHUNK // encoded[0].numel()) // tasks)
        return torch.cat([function(self.state, chunk.expand(tasks, *chunk.shape)).mean(0) for chunk in chunks])

    def predict(self, x: Any) -> Any:
        """Outputs in the user's units, or the support's own labels: one for each row of `x`."""
        return self.support_y.decode(self.computed(self.model.learner.predict, x), x)

    @property
    def classes(self) -> Any:
        """The support's labels, sorted, as the columns of `predict_proba` are."""
        return self.labels().classes

    def labels(self) -> Labels:
        if not isinstance(self.support_y, Labels):
            raise InputError("Only a classifier has classes and probabilities. Use `predict_interval`.")
        return self.support_y

    def predict_proba(self, x: Any) -> Any:
        """(rows, classes), for classes that are equally likely before an example is seen."""
        labels = self.labels()
        if not self.model.factors:
            raise InputError(
                f"{self.model.path} has no calibration, so it gives labels and no probabilities. If an earlier release "
                "saved it, the target `models` saves it again with one. That needs validation classes."
            )
        scale = scale_at(self.model.factors, labels.shots)
        return labels.probabilities(scale * self.computed(self.model.learner.predict, x), x)

    def predict_interval(self, x: Any, level: float = USUAL_LEVEL) -> tuple[Any, Any]:
        """The lower and the upper ends, each like `predict`'s result, that hold this share of a new task's outputs."""
        if not self.model.outputs:
            raise InputError("Only a regression model has intervals.")
        if not 0 < level < 1:
            raise InputError(f"level is {level}. Give a share between 0 and 1, such as 0.9.")
        learner, shots = self.model.learner, len(self.support_y.encoded)
        if not (sizes := [size for size in self.model.factors if size <= shots]):
            raise InputError(
                f"{self.model.path} has no intervals for a support of {shots} rows. If an earlier release saved it, "
                "the target `models` saves it again with them."
            )
        factor = at_level(self.model.factors[max(sizes)], level)

        def ends(state: Any, x: Tensor) -> Tensor:
            centre, half = learner.predict(state, x), learner.spread(state, x) * factor
            return torch.stack([centre - half, centre + half], -1)

        low, high = self.computed(ends, x).unbind(-1)
        return self.support_y.decode(low, x), self.support_y.decode(high, x)
