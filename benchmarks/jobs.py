"""All that users wait for besides training steps. A row is a label and a function of a scratch folder that
returns its measurement, as text.
"""

import io
import json
import pickle
import subprocess
import sys
import time
from contextlib import chdir, redirect_stdout
from functools import partial

import numpy as np
import ours
import pyarrow.csv
import pyarrow.parquet
import stores
import torch
from PIL import Image
from sizes import Images, Sine

import metarepro
from metarepro.commands.main import snakemake
from metarepro.data.stores.labelled import LabelledSet
from metarepro.locations import PRESETS
from metarepro.networks import backbones
from metarepro.planning.plan import Plan, in_order
from metarepro.randomness import stream
from metarepro.stages.features.embedding import write_embeddings
from metarepro.training.classifier import network_input
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import fast_precision
from metarepro.training.setup import assemble, initial_params

MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
MAKE = "import pickle; from metarepro.jobs.making import finish; finish(pickle.load(open('run.pickle', 'rb')))"
CPU = torch.device("cpu")
BRIEF_LAVA = {"shots": [10], "methods": ["lava"], "seeds": 1, "steps": 5, "context": 8, "validation_tasks": 5}
BRIEF_TASML = {"shots": [5], "methods": ["tasml"], "pretrain_steps": 1, "validation_tasks": 1}


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def process(command, folder):
    """Seconds, and the peak memory in MB of the largest process."""
    # Through a small process, since a child's peak starts at its parent's size.
    took, peak = subprocess.check_output([sys.executable, "-c", MEASURE, *command], cwd=folder).split()
    return float(took), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def job(plan, run, scratch):
    """One run in a process of its own, after those that it needs."""
    for each in in_order([run], plan.pending):
        (scratch / "run.pickle").write_bytes(pickle.dumps(each))
        measured = process([sys.executable, "-c", MAKE], scratch)
    return measured


def first_job(scratch, stage, goal=None, **config):
    with chdir(scratch):
        plan = Plan({"name": "bench", "device": "cpu"} | config, PRESETS)
    return job(plan, next(run for run in plan.work_for([goal] if goal else plan.goals) if run.stage == stage), scratch)


def saved(table, path):
    {".csv": pyarrow.csv.write_csv, ".parquet": pyarrow.parquet.write_table}[path.suffix](table, path)
    return path.name


def table_file(scratch, rows, suffix="csv", in_time=False):
    rng = np.random.default_rng(0)
    columns = dict(zip("abcdefghy", rng.normal(size=(9, rows)).round(3), strict=True))
    columns["task"] = rng.integers(rows // 200, size=rows)
    entry = {"kind": "table", "task": "task", "inputs": list("abcdefgh"), "outputs": ["y"]}
    if in_time:
        # Few tasks, so that each has whole windows in every period.
        columns |= {"task": columns["task"] % 100, "time": rng.permutation(rows).astype("datetime64[s]")}
        entry["order"] = "time"
    return entry | {"path": saved(pyarrow.table(columns), scratch / f"table.{suffix}")}


def embedding_file(scratch, rows, suffix="npz"):
    x, y = np.random.default_rng(0).random((640, rows), np.float32).T, np.arange(rows) % 100
    if suffix == "npz":
        np.savez(scratch / "x.npz", x=np.ascontiguousarray(x), y=y)
    else:
        saved(pyarrow.table({"label": y} | {f"e{n}": x[:, n] for n in range(640)}), scratch / f"x.{suffix}")
    return {"kind": "embeddings", "path": f"x.{suffix}"}


def photo_folder(scratch, count):
    noise = np.random.default_rng(0).integers(256, size=(count, 30, 40, 3), dtype=np.uint8)
    for number in range(count):
        (folder := scratch / "photos" / str(number % 100)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise[number]).resize((500, 375), Image.Resampling.BICUBIC).save(folder / f"{number}.jpg")
    return {"kind": "images", "path": "photos"}


def preparing(make, count, scratch):
    entry = make(scratch, count)
    size = sum(path.stat().st_size for path in scratch.rglob("*") if path.is_file()) / 1e6
    took, peak = first_job(scratch, "prepare", datasets={"own": entry})
    return f"{took:.1f} s and {peak:,.0f} MB, for {size:,.0f} MB on disk"


def extracting(side, scratch):
    images, network = LabelledSet(stores.images(scratch / "store", side)), backbones.small(64).eval()
    network.to(memory_format=torch.channels_last)
    took = seconds(write_embeddings, scratch, images, lambda batch: network(network_input(batch, CPU)), side)
    return f"{1000 * took / len(images.x):.2g} ms an image"


def evaluating(make_setup, tasks, scratch):
    learner, source = assemble(make_setup(scratch), CPU)
    recipes = source.sample(stream(0), tasks, "test")
    task_scores(learner, initial_params(learner, 0), source, recipes[:1], CPU)  # which imports more of torch
    took = seconds(task_scores, learner, initial_params(learner, 0), source, recipes, CPU)
    return f"{1000 * took / tasks:.2g} ms a task"


def using_a_model(method, scratch):
    rng, is_table = np.random.default_rng(0), method == "lava"
    own = table_file(scratch, 10_000) if is_table else embedding_file(scratch, 10_000)
    config = {"name": "bench", "device": "cpu", "datasets": {"own": own}, "lava": BRIEF_LAVA, "tasml": BRIEF_TASML}
    x, y = (rng.random((10_010, 8)), rng.random(10)) if is_table else (rng.random((10_025, 640)), np.arange(25) % 5)
    with chdir(scratch), redirect_stdout(io.StringIO()):
        path = metarepro.train(config, "own", method, 10 if is_table else 5).path
        took = seconds(lambda: metarepro.load(path).adapt(x[: len(y)], y).predict(x[len(y) :]))
    return f"{took:.2g} s"


def workflow(scratch, *arguments, **config):
    (scratch / "bench.json").write_text(json.dumps({"name": "bench", "device": "cpu"} | config))
    return process(snakemake(["--cores", "1", *arguments, "--configfile", "bench.json"]), scratch)


def dry_run(scratch):
    return (
        f"{min(process(snakemake(['-n', '--configfile', PRESETS / 'paper.yaml']), scratch)[0] for _ in range(3)):.1f} s"
    )


def workflow_overhead(scratch):
    """The bare loop goes first, and leaves its compiled step in the cache, as an earlier run would."""
    size, steps = Sine("lava"), ours.PAPER.lava.steps
    ours.sine(size, 1, CPU, fast_precision(CPU))()
    bare = seconds(ours.sine(size, steps, CPU, fast_precision(CPU)))
    lava = {"datasets": ["sine"], "methods": ["lava"], "shots": [10], "steps": steps}
    whole, _ = workflow(scratch, "results/bench/tables/lava_sine.csv", lava=lava)
    figure, _ = workflow(scratch, "results/bench/figures/lava_sine.pdf", lava=lava)
    return f"{whole:.0f} s, against {bare:.0f} s for the bare loop (+{whole / bare - 1:.0%}); its figure {figure:.1f} s"


def tenfold(stage, section, key, small, scratch):
    sections = {
        "lava": {"datasets": ["sine"], "methods": ["cavia"], "shots": [10], "steps": 100},
        "tasml": BRIEF_TASML | {"bank": 1000, "steps": 10, "shards": 1, "methods": ["tasml_random"]},
    }
    datasets, measured = {"own": embedding_file(scratch, 10_000)}, []
    for size in (small, 10 * small):
        config = {"datasets": datasets} | sections | {section: sections[section] | {key: size}}
        goal = "lava_sine" if section == "lava" else "tasml_accuracy"
        measured.append("{:.1f} s, {:.0f} MB".format(*first_job(scratch, stage, goal, **config)))
    return " and ".join(measured)


def peak_memory(scratch):
    """Not compiled, which needs more."""
    photos, peaks = photo_folder(scratch, 2000) | {"image_size": 84}, {}
    for method in ours.PAPER.lava_images.methods:
        grid = {"methods": [method], "shots": [5], "queries": 15, "steps": 1, "validation_tasks": 2, "seeds": 1}
        config = {"datasets": {"own": photos}, "lava_images": grid, "tasml": {"datasets": []}}
        peaks[method] = first_job(scratch, "meta_train", **config)[1]
    return ", ".join(f"{method} {peak / 1000:.1f} GB" for method, peak in peaks.items())


def rows():
    for label, make, counts in [
        ("CSV rows", table_file, (10_000, 5_000_000)),
        ("CSV rows, each with its own time as `order`", partial(table_file, in_time=True), (5_000_000,)),
        ("Parquet rows", partial(table_file, suffix="parquet"), (5_000_000,)),
        ("640-d embeddings, npz", embedding_file, (10_000, 1_000_000)),
        ("640-d embeddings, Parquet", partial(embedding_file, suffix="parquet"), (1_000_000,)),
        ("640-d embeddings, CSV", partial(embedding_file, suffix="csv"), (100_000,)),
        ("500 × 375 JPEGs", photo_folder, (5000,)),
    ]:
        yield from ((f"preparing {count:,} {label}", partial(preparing, make, count)) for count in counts)
    yield from ((f"features of the small backbone, {side} × {side}", partial(extracting, side)) for side in (32, 64))
    for method in ("lava", "maml", "platipus"):
        yield f"scoring {method} on sines", partial(evaluating, lambda _, m=method: ours.sine_setup(Sine(m)), 2000)
    yield (
        "scoring the ridge head, 640-d, 5-shot",
        partial(evaluating, lambda scratch: ours.tasml_setup(stores.embeddings(scratch / "store", 640), 5, 5)[0], 500),
    )
    yield (
        "scoring maml, Conv-4, 28 × 28",
        partial(
            evaluating,
            lambda scratch: ours.images_setup(Images("maml", 28, 1, 0.4), stores.images(scratch / "store", 28)),
            40,
        ),
    )
    yield from (
        (f"load, adapt and predict 10,000 rows: {method}", partial(using_a_model, method))
        for method in ("lava", "tasml")
    )
    yield "peak memory, Conv-4, 84 × 84, 5-shot", peak_memory
    yield "dry run of the paper preset", dry_run
    yield "workflow: one cell of Table 3, from nothing to its table", workflow_overhead
    yield "scaling: 3,000 and 30,000 steps", partial(tenfold, "meta_train", "lava", "steps", 3000)
    yield "scaling: 10,000 and 100,000 test tasks", partial(tenfold, "score", "lava", "test_tasks", 10_000)
    yield "scaling: 10 and 100 TASML targets, 10 steps each", partial(tenfold, "adapt", "tasml", "targets", 10)
