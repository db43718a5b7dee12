"""The fields that every kind of job has."""

from pydantic import BaseModel, ConfigDict, Field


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
    column_types: dict[str, str] = Field(
        default={}, description="Types by column name. Each omitted one is worked out."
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
