"""The types that config values have, each accepting the spellings that YAML and `--config` leave."""

import shlex
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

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


def not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be in quotes, since YAML reads No, Yes, On and Off as true or false")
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
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
# Split as a shell would split them, and quoted so that no shell does more.
Arguments = Annotated[str, AfterValidator(lambda text: shlex.join(shlex.split(text)))]
Options = dict[str, dict[str, Any]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
