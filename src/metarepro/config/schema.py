"""The keys of a config, with their types and limits. The values come from the presets in `config/`.

The keys under a target's name are defined with that target.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from metarepro.data.definition import Dataset
from metarepro.fields import (
    Arguments,
    Beta,
    Count,
    Many,
    Maybe,
    NonNegative,
    Options,
    Positive,
    Section,
    Some,
    UserPath,
    Whole,
)

Baseline = Literal[
    "support_mean",
    "per_task_ridge",
    "per_task_gp",
    "pooled_linear",
    "pooled_mlp",
    "pooled_offset",
    "mixed_effects",
    "boosted_trees",
]


class Features(Section):
    backbone: Annotated[str, Field(pattern=r"^(\w+|[\w.-]+/[\w.-]+)$")]
    weights: Maybe[UserPath] = None
    revision: str = "main"
    width: Count
    epochs: Count
    train_on_validation: bool


class Kernel(Section):
    """`parameter` is the Gaussian's γ, the Laplace kernel's σ, or the linear kernel's c."""

    name: Literal["gaussian", "laplace", "linear"]
    parameter: Positive | Literal["median"]

    @model_validator(mode="after")
    def linear_has_no_bandwidth(self) -> Self:
        if self.name == "linear" and self.parameter == "median":
            raise ValueError("the linear kernel needs a number as its parameter")
        return self


class Candidate(Section):
    """Settings that `tasml_tuned` may take instead of those under `tasml`."""

    learner: str | None = None
    centre: bool | None = None
    ridge: Positive | None = None
    nearest: bool | None = None
    kernel: Kernel | None = None
    kernel_penalty: Positive | None = None
    top_m: Count | None = None
    beta: Beta | None = None
    rate: Positive | None = None
    steps: Count | None = None


class Tasml(Section):
    datasets: Many[str] | None = None
    methods: Some[str]
    learners: Many[str]
    options: Options
    ways: Annotated[Count, Field(ge=2)]
    test_ways: Maybe[Annotated[Count, Field(ge=2)]] = None
    shots: Some[Count]
    queries: Count
    targets: Count
    seeds: Count
    shards: Count
    centre: bool
    ridge: Positive
    batch: Count
    weight_decay: NonNegative
    clip: Maybe[Positive]
    pretrain_rate: Positive
    pretrain_steps: Count
    validate_every: Count
    validation_tasks: Count
    bank: Annotated[Count, Field(ge=2)]
    nearest: bool
    kernel: Kernel
    kernel_penalty: Positive
    top_m: Count
    beta: Beta
    rate: Positive
    steps: Count
    step_limits: dict[str, dict[int, Count]]
    tuning_targets: Count
    candidates: Some[Candidate]


class Lava(Section):
    datasets: Many[str] | None = None
    methods: Some[str]
    options: Options
    shots: Some[Count]
    queries: Count
    seeds: Count
    steps: Count
    step_factors: dict[str, Count]
    batch: Count
    rate: Positive
    anneal: bool = False
    clip: Maybe[Positive] = None
    network: str = "mlp"
    width: Count
    depth: Count
    context: Maybe[Count]
    decay: NonNegative = 0.1
    test_tasks: Count
    validation_tasks: Count
    pool_tasks: Count


class TasmlGrid(Section):
    datasets: Many[str] | None = None
    shots: Some[Count] | None = None
    steps: Count | None = None


class LavaGrid(Section):
    methods: Some[str] | None = None
    shots: Some[Count] | None = None
    steps: Count | None = None


class Tables(LavaGrid):
    """What `lava_regression` does otherwise on users' tables."""

    seeds: Count | None = None
    rate: Positive | None = None
    baselines: Some[Baseline] = ["support_mean", "per_task_ridge", "pooled_linear", "pooled_mlp", "pooled_offset"]


class Images(Section):
    datasets: Many[str] | None = None
    methods: Some[str]
    options: Options
    ways: Maybe[Annotated[Count, Field(ge=2)]]
    shots: Some[Count]
    queries: Count
    seeds: Count
    steps: Count
    method_steps: dict[str, Count]
    batch: Count
    rate: Positive
    anneal: bool
    network: str = "conv4"
    filters: Count
    context: Count
    class_context: Maybe[Count] = None
    query_statistics: bool
    validations: Count
    validation_tasks: Count
    test_tasks: Count


class Cluster(Section):
    account: Maybe[str] = None
    partition: Maybe[str] = None
    gpu_partition: Maybe[str] = None
    gres: Maybe[str] = None
    qos: Maybe[str] = None
    constraint: Maybe[str] = None
    extra: Maybe[Arguments] = None
    max_hours: Positive = 12


class Sweep(Section):
    of: str
    methods: Some[str] | None = None
    vary: Annotated[dict[str, Some[Any]], Field(min_length=1)]


class Config(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    plugins: Many[UserPath] = []
    datasets: dict[str, SerializeAsAny[Dataset]] = {}
    split_seed: Whole
    device: Literal["auto", "cpu", "cuda"]
    compile: bool = True
    cluster: Cluster = Cluster()
    reuse_stale: bool = False
    verdicts: bool
    features: Features
    tasml: Tasml
    lava: Lava
    lava_tables: Tables = Tables()
    lava_images: Images
    sweeps: dict[str, Sweep] = {}
    tune: Literal["auto", "context"] | dict[str, Some[Any]] = "context"

    def section(self, target: str) -> Any:
        """The keys under a target's name."""
        return getattr(self, target)
