"""From the description of a problem and a method to the objects that compute them."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from metarepro.data.tasks.source import TaskSource
from metarepro.learners.base import Learner
from metarepro.networks.model import Model
from metarepro.networks.seeding import seeded
from metarepro.randomness import stream
from metarepro.runs.setup import Setup
from metarepro.tensors import Params

PARAMS_FILE = "params-{seed}.safetensors"
VALIDATION_FILE = "validation.json"


# A learner may draw as it is built, and every stage must build the same one.
@seeded("assembly")
def assemble(setup: Setup, device: torch.device, precision: torch.dtype | None = None) -> tuple[Learner, TaskSource]:
    source = setup["source"].build(device=device, precision=precision)
    part = setup["learner"].options.get("part", setup["learner"].load().part)
    model = setup["model"] if part == "context" else setup["model"].with_options(context=0)

    def learner_on(network: Model) -> Learner:
        network.require(part, setup["learner"].factory)
        learner: Learner = setup["learner"].build(model=network, loss=setup["loss"].build())
        return learner

    if source.holds_images:
        # An image network is cut where the adapted part begins, so it builds the learner itself.
        return model.build(source.inputs, source.outputs, precision=precision, learner_on=learner_on, part=part), source
    return learner_on(model.build(source.inputs, source.outputs, precision=precision)), source


def initial_params(learner: Learner, seed: int) -> Params:
    own = int(stream(seed, "init").integers(2**63))
    with seeded(seed, "own start"):
        params = learner.init(torch.Generator().manual_seed(own))
    # A learner with a head of its own keeps only the weights of the body.
    return params | learner.model.fixed(torch.Generator().manual_seed(own))


def save_params(folder: Path, seed: int, params: Params) -> None:
    save_file({name: value.contiguous() for name, value in params.items()}, folder / PARAMS_FILE.format(seed=seed))


def load_params(folder: Path, seed: int, device: torch.device) -> Params:
    return load_file(folder / PARAMS_FILE.format(seed=seed), str(device))


def read_validation(folder: Path) -> dict[int, float]:
    """The validation score of each seed's saved parameters."""
    return {int(seed): score for seed, score in json.loads((folder / VALIDATION_FILE).read_text()).items()}
