"""The types that config values have, each accepting the spellings that YAML and `--config` leave."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

Item = TypeVar("Item")

# By key, in whichever section it stands. A slip of a few zeros would hang the planning, or exhaust any memory.
LIMITS = {
    100: ["seeds", "shards", "depth", "degrees"],
    1000: ["ways", "inner_steps", "particles", "samples", "examples"],
    8192: ["width", "filters", "context", "features"],
    10**4: ["batch", "epochs", "validations"],
    10**5: ["shots", "regression_shots", "queries", "targets", "tuning_targets", "support", "resamples"],
    10**6: ["bank", "top_m", "tasks", "validation_tasks", "test_tasks", "pool_tasks", "step_factors"],
    10**9: ["steps", "pretrain_steps", "method_steps"],
}
LIMIT_OF = {key: limit for limit, keys in LIMITS.items() for key in keys}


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


def not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be in quotes, since YAML reads No, Yes, On and Off as true or false")
    return value


def expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("should be written without ~, since that home folder is unknown") from None


def within_limit(key: str, value: Any) -> Any:
    if key in LIMIT_OF:
        items = listed(list(value.values()) if isinstance(value, Mapping) else value)
        if any(isinstance(item, int | float) and item > LIMIT_OF[key] for item in items):
            raise ValueError(f"can be at most {LIMIT_OF[key]:,}")
    return value


Text = Annotated[str, BeforeValidator(not_a_truth_value)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(whole_number)]
Count = Annotated[int, Field(gt=0), BeforeValidator(whole_number)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Many = Annotated[list[Item], BeforeValidator(listed), AfterValidator(without_repeats)]
Some = Annotated[list[Item], Field(min_length=1), BeforeValidator(listed), AfterValidator(without_repeats)]
Maybe = Annotated[Item | None, BeforeValidator(null_from_text)]
Beta = Annotated[tuple[NonNegative, NonNegative], AfterValidator(not_both_zero)]
UserPath = Annotated[Path, AfterValidator(expanded)]
# Split as a shell would split them, and quoted so that no shell does more.
Arguments = Annotated[str, AfterValidator(lambda text: shlex.join(shlex.split(text)))]
Options = dict[str, dict[str, Any]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*")
    @classmethod
    def within_limits(cls, value: Any, info: ValidationInfo) -> Any:
        return within_limit(str(info.field_name), value)
