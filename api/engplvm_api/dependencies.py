"""What routes ask for."""

import io
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import UploadFile

from engplvm.errors import InputError
from engplvm_services.service import Service

MAX_OFFSET = 10**9
_MAX_FIELDS = 200


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str | None = None


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int = Field(100, ge=1, le=1000)


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _upload(request: Request) -> Upload:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        body = io.BytesIO()  # `request.body()` would hold it twice
        async for chunk in request.stream():
            body.write(chunk)
        return Upload(body.getvalue())
    async with request.form() as form:
        parts = form.multi_items()
        if len(parts) != 1 or not isinstance(file := parts[0][1], UploadFile):
            raise InputError("Send one file and no other field. Options go in the query string.")
        return Upload(await file.read(), file.filename)


async def refuse_many_fields(request: Request) -> None:
    """Before validation, which would find fault with each unknown one while others wait."""
    try:
        body = await request.json() if request.scope["route"].body_field else None
    except (ValueError, RecursionError):  # validation says what is wrong
        return
    if isinstance(body, dict) and len(body) > _MAX_FIELDS:
        raise InputError(f"The body has more than {_MAX_FIELDS} fields, which is the limit.")


CurrentService = Annotated[Service, Depends(_service)]
SentTable = Annotated[Upload, Depends(_upload)]
PageQuery = Annotated[Paging, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=200, description="A retry with the same key counts once."),
]

_FILE = {"type": "string", "format": "binary"}
# For OpenAPI: `SentTable` reads the body itself.
TABLE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "CSV, TSV, xlsx, Parquet, npy or JSON rows. The content shows which.",
        "content": {
            "text/csv": {
                "schema": {"type": "string"},
                "example": "length,width,species\n5.1,3.5,setosa\n7.0,3.2,versicolor\n",
            },
            "application/json": {
                "schema": {"type": "array", "items": {"type": "object"}},
                "example": [{"length": 5.1, "width": 3.5}, {"length": 7.0, "width": None}],
            },
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
        },
    }
}
