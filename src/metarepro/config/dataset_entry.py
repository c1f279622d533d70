"""One entry under `datasets`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from metarepro.config.fields import Count, Many, Section, Some, UserPath

MOST_COLUMNS = 2000
KEYS_OF_KIND = {
    "images": ["image_size", "flip"],
    "embeddings": ["label", "inputs", "decimal"],
    "table": [
        *("task", "inputs", "outputs", "categorical", "order", "folds", "small_tasks"),
        *("decimal", "date_format", "missing", "similar_names"),
    ],
}


def not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be in quotes, since YAML reads No, Yes, On and Off as true or false")
    return value


Text = Annotated[str, BeforeValidator(not_a_truth_value)]


class Dataset(Section):
    kind: Literal["images", "embeddings", "table"] | None = None
    path: UserPath | None = None
    url: Annotated[str, Field(pattern="^(https?|ftp)://")] | None = None
    split: UserPath | None = None
    image_size: Annotated[Count, Field(ge=8, le=512)] | None = None
    flip: bool = False
    label: Text = "label"
    task: Text | None = None
    inputs: Some[Text] | None = None
    outputs: Some[Text] | None = None
    categorical: Many[Text] = []
    order: Many[Text] = []
    folds: Annotated[Count, Field(ge=2, le=100)] | None = None
    small_tasks: Literal["stop", "drop"] = "stop"
    decimal: Literal[".", ","] | None = None
    date_format: Text | None = None
    missing: Many[Text] | None = None
    similar_names: Literal["merge", "keep"] | None = None

    def problem(self) -> str | None:
        """What is wrong with an entry that has a `kind`."""
        if not self.path or self.url:
            return f"`kind: {self.kind}` needs a `path`, and takes no `url`."
        allowed = ["kind", "path", "split", *KEYS_OF_KIND[str(self.kind)]]
        for key in self.model_dump(exclude_defaults=True).keys() - allowed:
            return f"`kind: {self.kind}` takes no `{key}`. It takes {', '.join(allowed[1:])}."
        return self.table_problem() if self.kind == "table" else None

    def table_problem(self) -> str | None:
        if not (self.task and self.inputs and self.outputs):
            return "`kind: table` needs the names of its columns: `task`, `inputs` and `outputs`."
        if len(self.inputs) + len(self.outputs) > MOST_COLUMNS:
            return f"a table can have {MOST_COLUMNS:,} `inputs` and `outputs` in all. List fewer."
        for name in set(self.outputs) & {self.task, *self.inputs}:
            return f"'{name}' is an output, so it cannot be the `task` or one of the `inputs` too."
        for name in set(self.categorical) - set(self.inputs):
            return f"'{name}' is under `categorical`, so list it under `inputs` too."
        if len(ways := [key for key in ("order", "split", "folds") if getattr(self, key)]) > 1:
            return f"`{ways[0]}` and `{ways[1]}` each decide the split. Keep one."
        return None
