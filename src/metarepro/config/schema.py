"""The keys of a config, with their types and limits. The values come from the presets in `config/`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Item = TypeVar("Item")


def whole_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    # YAML leaves 1e5 as text, and `--config` leaves every number so.
    return float(value) if isinstance(value, str) and "e" in value.lower() and value[:1].isdigit() else value


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def without_repeats(items: list[Any]) -> list[Any]:
    return [item for index, item in enumerate(items) if item not in items[:index]]


def not_both_zero(beta: tuple[float, float]) -> tuple[float, float]:
    if not any(beta):
        raise ValueError("should have one weight above 0")
    return beta


def null_from_text(value: Any) -> Any:
    return None if value in ("null", "None") else value


Whole = Annotated[int, Field(ge=0), BeforeValidator(whole_number)]
Count = Annotated[int, Field(gt=0), BeforeValidator(whole_number)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Many = Annotated[list[Item], BeforeValidator(listed), AfterValidator(without_repeats)]
Some = Annotated[list[Item], Field(min_length=1), BeforeValidator(listed), AfterValidator(without_repeats)]
Maybe = Annotated[Item | None, BeforeValidator(null_from_text)]
Beta = Annotated[tuple[NonNegative, NonNegative], AfterValidator(not_both_zero)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Options = dict[str, dict[str, Any]]
TasmlMethod = Literal[
    "raw", "ls", "ls_tuned", "tasml", "tasml_tuned", "tasml_random", "tasml_nearest", "tasml_released"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Dataset(Section):
    kind: Literal["images"] | None = None
    path: UserPath | None = None
    url: Annotated[str, Field(pattern="^(https?|ftp)://")] | None = None
    split: UserPath | None = None
    image_size: Annotated[Count, Field(ge=8, le=512)] | None = None
    flip: bool = False


class Features(Section):
    backbone: Annotated[str, Field(pattern=r"^(small|wrn_28_10|[\w.-]+/[\w.-]+)$")]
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
    methods: Some[TasmlMethod]
    learners: Many[str]
    options: Options
    ways: Annotated[Count, Field(ge=2)]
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
    width: Count
    depth: Count
    context: Maybe[Count]
    test_tasks: Count
    validation_tasks: Count
    pool_tasks: Count


class TasmlGrid(Section):
    datasets: Many[str] | None = None
    shots: Some[Count] | None = None
    steps: Count | None = None


class TopM(TasmlGrid):
    top_m: Some[Count]


class Betas(TasmlGrid):
    beta: Some[Beta]


class Kernels(TasmlGrid):
    gaussian: Many[Positive]
    laplace: Many[Positive]
    linear: Many[Positive]


class RandomInit(TasmlGrid):
    top_m: Count


class OuterLoss(TasmlGrid):
    logit_scales: Some[Positive]


class OtherLearners(TasmlGrid):
    learners: Many[str]
    regression_learners: Many[str]
    regression_shots: Some[Count]
    regression_penalty: Positive


class Rate(Section):
    bank: Some[Annotated[Count, Field(ge=2, le=20_000)]]
    seeds: Count
    targets: Count


class LavaGrid(Section):
    methods: Some[str] | None = None
    shots: Some[Count] | None = None
    steps: Count | None = None


class Regression(LavaGrid):
    datasets: Many[str] | None = None


class Noise(LavaGrid):
    support: Some[Count]
    deviation: Positive
    tasks: Count


class Fits(LavaGrid):
    examples: Count


class Variance(LavaGrid):
    tasks: Annotated[Count, Field(ge=2)]
    resamples: Annotated[Count, Field(ge=2)]


class Timing(Section):
    degrees: Some[Count]
    shots: Some[Count]
    inner_steps: Some[Count]
    steps: Annotated[Count, Field(ge=2)]
    seeds: Count


class Config(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    plugins: Many[UserPath] = []
    datasets: dict[str, Dataset] = {}
    split_seed: Whole
    device: Literal["auto", "cpu", "cuda"]
    features: Features
    tasml: Tasml
    lava: Lava
    tasml_accuracy: TasmlGrid = TasmlGrid()
    tasml_random_init: RandomInit
    tasml_top_m: TopM
    tasml_beta: Betas
    tasml_kernels: Kernels
    tasml_outer_loss: OuterLoss
    tasml_rate: Rate
    tasml_signature: TasmlGrid
    tasml_learners: OtherLearners
    lava_sine: LavaGrid = LavaGrid()
    lava_noise: Noise
    lava_sine_fits: Fits
    lava_variance: Variance
    lava_regression: Regression
    lava_time_degree: Timing
    lava_time_support: Timing
