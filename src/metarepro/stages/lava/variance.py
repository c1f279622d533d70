"""LAVA's A.2 and A.3: bias and variance of the adapted parameters over resampled supports.

The reference for bias is the same rule on all of a task's resampled points at once. Parameters have no
natural scale, so both are divided by the variance of that reference between tasks.
"""

import torch
from torch import Tensor
from torch.utils import _pytree as tree

from metarepro.learners.base import Learner
from metarepro.networks.seeding import seeded
from metarepro.randomness import stream
from metarepro.runs.lava import Variance
from metarepro.stages.lava.trained import TrainedRegression
from metarepro.store.scores import write_scores
from metarepro.tensors import Params, Points


def adapted_coordinates(learner: Learner, params: Params, supports: Points) -> Tensor:
    """(supports, coordinates). What `adapt` returns is opaque, so this takes all of it that varies."""

    def adapt_one(x: Tensor, y: Tensor) -> list[Tensor]:
        adapted = learner.adapt(params, Points(x[None], y[None]))
        return [torch.as_tensor(leaf) for leaf in tree.tree_leaves(adapted) if isinstance(leaf, Tensor | float)]

    try:
        leaves = [leaf for leaf in torch.func.vmap(adapt_one, randomness="same")(*supports) if leaf.stride(0)]
    except RuntimeError:
        # A learner that reads a tensor's value. What does not vary adds nothing to a variance or a bias.
        leaves = [torch.stack(each) for each in zip(*map(seeded("same")(adapt_one), *supports), strict=True)]
    varying = [leaf.reshape(len(leaf), -1) for leaf in leaves]
    return torch.cat([torch.zeros(len(supports.x), 1), *varying], 1).double()


@torch.no_grad()
@seeded("variance")
def variance(run: Variance) -> None:
    model, tasks, resamples = TrainedRegression(run), run.tasks, run.resamples
    shots = model.source.support_size
    source = model.source_with(shots=shots * resamples)
    pooled, query = source.build(torch.from_numpy(source.sample(stream("test", "variance"), tasks, "test")))
    rows = []
    for seed, params in model.params.items():
        references, moments = [], []
        for task in range(tasks):
            supports = Points(*(tensor[task].unflatten(0, (resamples, shots)) for tensor in pooled))
            estimates = adapted_coordinates(model.learner, params, supports)
            # Twice, because a batch of one would hide which leaves vary.
            whole = Points(*(tensor[[task, task]] for tensor in pooled))
            references.append(adapted_coordinates(model.learner, params, whole)[0])
            predictions = model.learner.predict(
                model.learner.adapt(params, supports), query.x[task].expand(resamples, -1, -1)
            )
            bias = (estimates.mean(0) - references[-1]).square().sum()
            moments.append([estimates.var(0).sum(), bias, predictions.var(0).mean()])
        between = torch.stack(references).var(0).sum().clamp(min=1e-30)
        within, bias, spread = torch.tensor(moments).mean(0)
        values = {
            "variance": within / between,
            "squared_bias": bias / between,
            "prediction_variance": spread,
        }
        rows += [{"seed": seed, "metric": metric, "value": float(value)} for metric, value in values.items()]
    write_scores(run.folder, rows)
