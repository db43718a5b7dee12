"""What a job that has succeeded can tell."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, FailFast, Field

from engplvm.specs.ensemble import Dim, KernelName
from engplvm.tables import ReadOptions
from engplvm_api import schemas
from engplvm_api.dependencies import (
    MAX_OFFSET,
    TABLE_BODY,
    CurrentService,
    IdempotencyKey,
    PageQuery,
    SentTable,
    WantsCsv,
)
from engplvm_services.store.files import JobFiles

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

_JSON = "application/json"
_CHUNK_BYTES = 2**20
_ROWS: dict[str, Any] = {
    "response_model": schemas.Rows,
    "responses": {200: {"content": {"text/csv": {}}, "description": "CSV for `Accept: text/csv`."}},
}


class RowPaging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int | None = Field(None, ge=1, le=MAX_OFFSET, description="Omitted: every row.")

    def rows(self) -> slice:
        return slice(self.offset, self.limit and self.offset + self.limit)


class PredictionOptions(RowPaging, ReadOptions):
    pass


class CellChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kernel: KernelName | None = None
    dim: Dim | None = None


class LatentPoints(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    # Listing a million faults would hold up other requests for seconds.
    latents: list[Annotated[list[float], FailFast()]] = Field(
        min_length=1,
        fail_fast=True,
        examples=[[[0.0, 0.0], [1.0, -0.5]]],
        description="On the embedding's axes.",
    )


def _succeeded(kind: str | None) -> Any:
    async def job_files(service: CurrentService, job_id: str) -> JobFiles:
        return service.jobs.finished_files(job_id, kind)

    return Depends(job_files)


def _download(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


AnyJob = Annotated[JobFiles, _succeeded(None)]
Ensemble = Annotated[JobFiles, _succeeded("ensemble")]
Mcmc = Annotated[JobFiles, _succeeded("gp_mcmc")]
RowPage = Annotated[RowPaging, Query()]


@router.get("/result", response_model=schemas.EnsembleResult | schemas.McmcResult)
def get_result(job: AnyJob) -> Response:
    """The answer. It never changes."""
    return Response(job.result.read_bytes(), media_type=_JSON)


@router.get("/embedding", **_ROWS)
async def get_embedding(
    service: CurrentService, job: Ensemble, page: RowPage, csv: WantsCsv
) -> Response:
    """Each training row's latent mean and sd, strongest axis first."""
    return _rows(await service.predictor.bulk.call("answers:embedding", job, page.rows(), csv), csv)


@router.get("/rows", **_ROWS)
async def get_rows(
    service: CurrentService, job: Ensemble, page: RowPage, csv: WantsCsv
) -> Response:
    """All that a prediction tells, for the training rows."""
    body = await service.predictor.bulk.call("answers:training_rows", job, page.rows(), csv)
    return _rows(body, csv)


@router.post("/predictions", **_ROWS, openapi_extra=TABLE_BODY)
async def predict_rows(
    service: CurrentService,
    job_id: str,
    job: AnyJob,
    table: SentTable,
    options: Annotated[PredictionOptions, Query()],
    csv: WantsCsv,
) -> Response:
    """Classify and embed new rows, fill their gaps and flag oddities. Columns match by name."""
    reading = ReadOptions(**options.model_dump(exclude={"offset", "limit"}))
    lane = service.predictor.lane_for_rows(table.content, service.store.job(job_id))
    body = await lane.call("answers:predictions", job, table.content, reading, options.rows(), csv)
    return _rows(body, csv)


@router.post("/decodings", **_ROWS)
async def decode_latents(
    service: CurrentService, job: Ensemble, points: LatentPoints, csv: WantsCsv
) -> Response:
    """The columns' means and sds at latent points."""
    lane = service.predictor.lane(small=len(points.latents) == 1)
    return _rows(await lane.call("answers:decodings", job, points.latents, csv), csv)


@router.get("/samples", response_model=schemas.Samples)
async def get_samples(
    service: CurrentService, job: Ensemble, cell: Annotated[CellChoice, Query()]
) -> Response:
    """A cell's draws of the latents, with their log-weights. The default is the best cell."""
    body = await service.predictor.bulk.call("answers:samples", job, cell.kernel, cell.dim)
    return _stream(body, _JSON)


@router.get("/members/{index}", **_download("application/octet-stream"))
async def get_member(
    service: CurrentService,
    job: Ensemble,
    index: Annotated[int, Path(ge=0, description="Its place in the result's `members`.")],
) -> Response:
    """A member's sparse fit, as an .npz file of arrays that GPflow can load."""
    body = await service.predictor.bulk.call("answers:member_arrays", job, index)
    return _stream(body, "application/octet-stream", f"member-{index}.npz")


@router.get("/draws", **_download("application/x-netcdf"))
async def get_draws(service: CurrentService, job: Mcmc) -> Response:
    """The chains of a `gp_mcmc` job, for `arviz.from_netcdf`."""
    body = await service.predictor.bulk.call("answers:draws", job)
    return _stream(body, "application/x-netcdf", "draws.nc")


@router.post("/observations", response_model=schemas.RunningPosterior, openapi_extra=TABLE_BODY)
async def add_observations(
    service: CurrentService,
    job_id: str,
    table: SentTable,
    options: Annotated[ReadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Any:
    """Weigh the cells again with rows that have arrived since, without refitting."""
    return await service.observations.add(job_id, table.content, options, idempotency_key)


@router.get("/observations", response_model=schemas.ObservationLog)
def get_observations(service: CurrentService, job_id: str, page: PageQuery) -> Any:
    """The posterior after all observations, and the running totals after each batch."""
    return service.observations.log(job_id, page.offset, page.limit)


def _rows(body: list[bytes], csv: bool) -> Response:
    return _stream(body, "text/csv" if csv else _JSON)


def _stream(body: list[bytes], media_type: str, filename: str | None = None) -> Response:
    """In chunks, between which the event loop serves others."""

    async def chunks() -> AsyncIterator[memoryview]:
        for block in body:
            for start in range(0, len(block), _CHUNK_BYTES):
                yield memoryview(block)[start : start + _CHUNK_BYTES]
                await asyncio.sleep(0)

    size = sum(map(len, body))
    headers = {"Content-Length": str(size)}
    if filename:
        headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    if size <= _CHUNK_BYTES:
        return Response(b"".join(body), headers=headers, media_type=media_type)
    return StreamingResponse(chunks(), headers=headers, media_type=media_type)
