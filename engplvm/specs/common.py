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
    seed: int = Field(default=0, ge=0, lt=2**63, description="One seed gives one answer.")
    time_limit: float | None = Field(
        default=None,
        gt=0,
        description="Seconds after which the job returns its best answer so far.",
    )
