"""What an operator can change, each as `ENGPLVM_` and its name in capitals."""

import os

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from engplvm.errors import InputError

MEGABYTE = 10**6


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    max_upload_mb: float = Field(2500, gt=0)  # a million rows of a hundred full-length numbers
    max_read_memory_mb: float = Field(1000, gt=0)
    max_read_seconds: float = Field(20, gt=0)
    max_queued_jobs: int = Field(500, gt=0)
    max_grid_members: int = Field(20_000, gt=0)
    max_worker_memory_mb: float = Field(8000, gt=0)
    min_free_disk_mb: float = Field(50, ge=0)
    idle_seconds: float = Field(900, gt=0)
    warm_start: bool = True


def read_settings() -> Settings:
    given = {name: os.environ.get(f"ENGPLVM_{name.upper()}") for name in Settings.model_fields}
    try:
        return Settings.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        cause = error.errors()[0]
        raise InputError(f"ENGPLVM_{str(cause['loc'][0]).upper()}: {cause['msg']}.") from None
