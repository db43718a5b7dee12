"""Uploaded tables."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from engplvm.runtime.records import Record
from engplvm.specs.common import CommonSpec
from engplvm.tables import ReadOptions
from engplvm_api import schemas
from engplvm_api.dependencies import (
    TABLE_BODY,
    CurrentService,
    IdempotencyKey,
    PageQuery,
    SentTable,
)

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class UploadOptions(ReadOptions):
    name: str | None = Field(None, max_length=300, description="Omitted: the sent file's name.")


class Roles(BaseModel):
    """The fields of a spec that choose columns."""

    model_config = ConfigDict(extra="forbid")

    label: str | None = None
    id_column: str | None = None
    ignore: list[str] = []
    include: list[str] = []


@router.post("", status_code=201, response_model=schemas.Dataset, openapi_extra=TABLE_BODY)
async def upload_dataset(
    service: CurrentService,
    table: SentTable,
    options: Annotated[UploadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Store a table, and see how it was read."""
    reading = ReadOptions(**options.model_dump(exclude={"name"}))
    name = options.name or table.name
    dataset = await service.datasets.add(table.content, reading, name, idempotency_key)
    return _described(dataset, 201, Location=f"{router.prefix}/{dataset['id']}")


@router.get("", response_model=schemas.Page[schemas.DatasetSummary])
def list_datasets(service: CurrentService, page: PageQuery) -> Any:
    items, total = service.store.datasets(page.offset, page.limit)
    return {"items": items, "total": total, **page.model_dump()}


@router.get("/{dataset_id}", response_model=schemas.Dataset)
async def get_dataset(
    service: CurrentService, dataset_id: str, roles: Annotated[Roles, Query()]
) -> Response:
    """How the table was read, and each column's role in a job with these fields."""
    chosen = roles.model_dump(exclude_defaults=True)
    spec = CommonSpec(**chosen) if chosen else None
    return _described(await service.datasets.describe(dataset_id, spec))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(service: CurrentService, dataset_id: str) -> None:
    """Refused while any job, even one that has ended, uses it."""
    service.store.delete_dataset(dataset_id)


def _described(dataset: Record, status: int = 200, **headers: str) -> Response:
    """Not through the response model: one object for each of 50,000 columns holds up others."""
    body = to_json(dataset | {"created_at": datetime.fromisoformat(dataset["created_at"])})
    return Response(body, status, headers, "application/json")
