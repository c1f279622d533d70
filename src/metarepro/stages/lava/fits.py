"""LAVA's Figure 5: the first few test tasks, with their supports and each seed's fit."""

import torch

from metarepro.networks.seeding import seeded
from metarepro.randomness import stream
from metarepro.runs.lava import Fits
from metarepro.stages.lava.trained import TrainedRegression
from metarepro.store.scores import write_scores

POINTS = 150


@torch.no_grad()
@seeded("fits")
def fits(run: Fits) -> None:
    model, examples = TrainedRegression(run), run.examples
    # The same number of points whatever the shots, so that every panel shows the same functions.
    source = model.source_with(queries=max(POINTS - model.source.support_size, 1))
    support, query = source.build(torch.from_numpy(source.sample(stream("test", "fits"), examples, "test")))
    rows = []
    for seed, params in model.params.items():
        prediction = model.learner.predict(model.learner.adapt(params, support), query.x)
        for metric, (x, y) in {
            "support": support,
            "truth": query,
            "prediction": (query.x, prediction),
        }.items():
            for example in range(examples):
                rows += [
                    {
                        "seed": seed,
                        "example": example + 1,
                        "x": round(at, 5),
                        "metric": metric,
                        "value": value,
                    }
                    for at, value in sorted(zip(x[example, :, 0].tolist(), y[example, :, 0].tolist(), strict=True))
                ]
    write_scores(run.folder, rows)
