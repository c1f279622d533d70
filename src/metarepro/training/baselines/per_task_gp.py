"""A Gaussian process with a linear mean, a constant and a squared exponential, fitted by marginal likelihood."""

import math

import torch
from torch import Tensor

from metarepro.learners.tables.posterior import LEAST_NOISE, Posterior, whiten
from metarepro.tensors import Params
from metarepro.training.baselines.fitting import Fit, Fitting

# The rows of a task that are fitted together, of these many in all. A likelihood costs their cube.
ROWS_A_GROUP, ROWS = (20, 60), 3000
MOST_ITERATIONS = 60


def by_likelihood(fitting: Fitting, most_rows: int) -> Params:
    learner, inputs, outputs = fitting.learner, fitting.source.inputs, fitting.source.outputs
    assert isinstance(learner, Posterior)
    (x, y), mask = fitting.groups(ROWS // most_rows, most_rows)
    starts = {
        "level": (0.5, [1, 1]),
        "sharpness": (inputs**-0.5, [1, inputs]),
        "amplitude": (0.2, [1]),
        "noise": (0.1, [1]),
    }
    free = {name: x.new_full((outputs, *shape), math.log(start)) for name, (start, shape) in starts.items()}
    free |= {"slopes": x.new_zeros(inputs, outputs), "intercept": x.new_zeros(outputs)}
    real, pairs = mask[:, None], mask[:, None, :, None] & mask[:, None, None]

    def params() -> Params:
        # Bounded, since a line search tries steps that would overflow.
        sizes = {name: (15 * (free[name] / 15).tanh()).exp() for name in starts}
        sizes["effects"] = torch.nn.functional.pad(sizes.pop("level"), (0, 0, 0, inputs))
        return {name: free[name] for name in ("slopes", "intercept")} | sizes | {"noise": sizes["noise"] + LEAST_NOISE}

    def surprise() -> Tensor:
        optimiser.zero_grad()
        prior = learner.prior_at(params(), x)
        root, failed = torch.linalg.cholesky_ex(prior.kernel(prior) * pairs + prior.noise.where(real, 1).diag_embed())
        if failed.any():
            return x.new_tensor(1e6)
        residuals = whiten(root, ((y.mT - prior.mean) * real)[..., None])
        total = residuals.square().sum() / 2 + root.diagonal(dim1=-2, dim2=-1).log().sum()
        # A standard normal prior on the slopes, which few tasks cannot settle alone.
        loss: Tensor = (total + free["slopes"].square().sum() / 2) / mask.sum()
        loss.backward()
        return loss

    leaves = [value.requires_grad_() for value in free.values()]
    optimiser = torch.optim.LBFGS(
        leaves, max_iter=MOST_ITERATIONS, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )
    optimiser.step(surprise)
    return {name: value.detach() for name, value in params().items()}


def per_task_gp(fitting: Fitting) -> Fit:
    limits = sorted({min(rows, int(fitting.source.sizes.max())) for rows in ROWS_A_GROUP})
    return fitting.best({f"up to {rows} rows a task": by_likelihood(fitting, rows) for rows in limits})
