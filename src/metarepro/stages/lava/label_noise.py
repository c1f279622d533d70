"""LAVA's Figure 4: what noise on the support's labels costs, as the support grows."""

from metarepro.randomness import stream
from metarepro.runs.lava import LabelNoise
from metarepro.stages.lava.trained import TrainedRegression
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores


def label_noise(run: LabelNoise) -> None:
    model, tasks = TrainedRegression(run), run.tasks
    rows = []
    for size in run.support:
        source, rng = model.source_with(shots=size), stream("test", "label noise")
        clean = source.sample(rng, tasks, "test")
        noisy = clean.copy()
        noisy[:, :size, source.inputs :] += rng.normal(0, run.deviation, (tasks, size, source.outputs))
        for seed, params in model.params.items():
            before, after = (task_scores(model.learner, params, source, r, model.device) for r in (clean, noisy))
            for metric, errors in {"mse": before, "mse_noisy": after, "mse_increase": after - before}.items():
                rows.append({"seed": seed, "support": size, "metric": metric, "value": errors.mean()})
    write_scores(run.folder, rows)
