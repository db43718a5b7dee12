"""The fields that every kind of job has."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_LEVELS = 100  # of an ordinal or categorical feature
_MAX_ENTRIES = 50_000


def _one_fault_at_most(expected: type | tuple[type, ...], wording: str) -> BeforeValidator:
    """Pydantic would otherwise describe every faulty entry of a huge mapping."""

    def check(entries: Any) -> Any:
        if not isinstance(entries, dict):
            return entries
        if len(entries) > _MAX_ENTRIES:
            raise ValueError(f"it may name at most {_MAX_ENTRIES:,} columns")
        for name, value in entries.items():
            items = value if isinstance(value, list | tuple) else [value]
            if len(items) > MAX_LEVELS or not all(isinstance(item, expected) for item in items):
                raise ValueError(f'"{str(name)[:60]}" must be given {wording}')
        # Frames may have numbers for names, and one code needs no list around it.
        return {
            str(name): [value] if isinstance(value, int | float) else value
            for name, value in entries.items()
        }

    return BeforeValidator(check)


ColumnTypes = Annotated[
    dict[str, str | list[str]],
    _one_fault_at_most(str, f"a type, or a list of up to {MAX_LEVELS} levels as text"),
]
MissingCodes = Annotated[
    Literal["auto", "none"] | dict[str, list[float]],
    _one_fault_at_most((int, float), f"a list of up to {MAX_LEVELS} numbers"),
]


class CommonSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    dataset_id: str | None = Field(
        default=None, description="The uploaded table. Required over REST."
    )
    label: str | None = Field(default=None, description="The column that holds each row's class.")
    id_column: str | None = Field(default=None, description="The column that names each row.")
    ignore: list[str] = Field(default=[], fail_fast=True, description="Columns to leave out.")
    include: list[str] = Field(
        default=[],
        fail_fast=True,
        description="Columns to use as features though they look like ids, dates or classes.",
    )
    column_types: ColumnTypes = Field(
        default={},
        description="By column name: continuous, positive, count, binary, ordinal, categorical, "
        "or an ordinal column's levels in order. Each omitted one is worked out.",
    )
    missing_codes: MissingCodes = Field(
        default="auto",
        description='Numbers such as -999 that stand for a missing value: "auto", "none", or '
        "lists by column name, where each omitted column is worked out.",
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="One seed gives one answer.")
    time_limit: float | None = Field(
        default=None,
        gt=0,
        description="Seconds after which the job returns its best answer so far.",
    )


class ColumnsSpec(CommonSpec):
    """The further parts that columns can play in an ensemble job."""

    target: str | None = Field(default=None, description="A numeric column to predict.")
    covariates: list[str] = Field(
        default=[],
        fail_fast=True,
        description="Known causes, such as a batch. Their effect is kept out of the latents.",
    )
    time: str | None = Field(
        default=None, description="A column on which the first axis has its prior centred."
    )
    size_factor: str = Field(
        default="auto", description='What scales a row\'s counts: "auto", "none" or a column.'
    )
