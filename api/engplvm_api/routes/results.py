"""What a job that has succeeded can tell."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, FailFast, Field

from engplvm.report.outputs import ARROW, CSV, JSON
from engplvm.saved import FILE_NAME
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
)
from engplvm_services.predictor import Lane
from engplvm_services.store.files import JobFiles

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

_CHUNK_BYTES = 2**20
_NOTES_HEADER_BYTES = 3500  # proxies refuse a response whose headers pass 4 kB
_BINARY = "application/octet-stream"
_FLAT: dict[int | str, Any] = {
    200: {
        "content": {CSV: {}, ARROW: {}},
        "description": "JSON, or a flat table if `Accept` names CSV or Arrow. "
        "CSV has its notes in the header `Engplvm-Notes`, as JSON.",
    }
}
_ROWS: dict[str, Any] = {"response_model": schemas.Rows, "responses": _FLAT}


class RowPaging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int | None = Field(None, ge=1, le=MAX_OFFSET, description="Omitted: every row.")

    def rows(self) -> slice:
        return slice(self.offset, self.limit and self.offset + self.limit)


class RowOptions(RowPaging):
    fills: bool | None = Field(
        None,
        description="Give every value, with the gaps filled. "
        "Omitted: unless the table is sparse or very large.",
    )


class PredictionOptions(RowOptions, ReadOptions):
    pass


class Draws(BaseModel):
    model_config = ConfigDict(extra="forbid")

    count: int = Field(5, ge=1, le=100, description="How many tables to draw.")
    seed: int = Field(0, ge=0, lt=2**63)


class CompletionOptions(Draws, ReadOptions):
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


async def _media_type(request: Request) -> str:
    accepted = request.headers.get("accept", "").lower()
    return next((flat for flat in (CSV, ARROW) if flat in accepted), JSON)


AnyJob = Annotated[JobFiles, _succeeded(None)]
Ensemble = Annotated[JobFiles, _succeeded("ensemble")]
Mcmc = Annotated[JobFiles, _succeeded("gp_mcmc")]
MediaType = Annotated[str, Depends(_media_type)]


@router.get("/result", response_model=schemas.EnsembleResult | schemas.McmcResult)
def get_result(job: AnyJob) -> Response:
    """The answer. It never changes."""
    return Response(job.result.read_bytes(), media_type=JSON)


@router.get("/model", **_download(_BINARY))
async def get_model(service: CurrentService, job_id: str, job: AnyJob) -> Response:
    """The model as a file, for `engplvm predict` and the estimators' `load`."""
    spec = service.store.job(job_id)["spec"]
    body = await service.predictor.bulk.call("answers:saved_model", job, spec)
    return _stream(body, _BINARY, _attachment(FILE_NAME))


@router.get("/embedding", **_ROWS)
async def get_embedding(
    service: CurrentService, job: Ensemble, page: Annotated[RowPaging, Query()], media: MediaType
) -> Response:
    """Each training row's latent mean and sd, strongest axis first."""
    return await _rows(service.predictor.bulk, "answers:embedding", job, page.rows(), media=media)


@router.get("/rows", **_ROWS)
async def get_rows(
    service: CurrentService, job: Ensemble, page: Annotated[RowOptions, Query()], media: MediaType
) -> Response:
    """All that a prediction tells, for the training rows."""
    lane = service.predictor.bulk
    return await _rows(lane, "answers:training_rows", job, page.rows(), page.fills, media=media)


@router.post("/predictions", **_ROWS, openapi_extra=TABLE_BODY)
async def predict_rows(
    service: CurrentService,
    job_id: str,
    job: AnyJob,
    table: SentTable,
    options: Annotated[PredictionOptions, Query()],
    media: MediaType,
) -> Response:
    """Classify and embed new rows, fill their gaps and flag oddities. Columns match by name."""
    lane = service.predictor.lane_for_rows(table.content, service.store.job(job_id))
    question = table.content, _reading(options), options.rows(), options.fills
    return await _rows(lane, "answers:predictions", job, *question, media=media)


@router.get("/completions", response_model=schemas.Completions, responses=_FLAT)
async def complete_training_rows(
    service: CurrentService, job: Ensemble, draws: Annotated[Draws, Query()], media: MediaType
) -> Response:
    """Several copies of the training table with its gaps drawn afresh, for multiple imputation."""
    question = None, draws.count, draws.seed
    return await _rows(service.predictor.bulk, "answers:completions", job, *question, media=media)


@router.post(
    "/completions", response_model=schemas.Completions, responses=_FLAT, openapi_extra=TABLE_BODY
)
async def complete_rows(
    service: CurrentService,
    job: Ensemble,
    table: SentTable,
    options: Annotated[CompletionOptions, Query()],
    media: MediaType,
) -> Response:
    """The same for new rows."""
    question = (table.content, _reading(options)), options.count, options.seed
    return await _rows(service.predictor.bulk, "answers:completions", job, *question, media=media)


@router.post("/decodings", **_ROWS)
async def decode_latents(
    service: CurrentService, job: Ensemble, points: LatentPoints, media: MediaType
) -> Response:
    """The columns' values, with their sds and intervals, at latent points."""
    lane = service.predictor.lane(small=len(points.latents) == 1)
    return await _rows(lane, "answers:decodings", job, points.latents, media=media)


@router.get("/samples", response_model=schemas.Samples)
async def get_samples(
    service: CurrentService, job: Ensemble, cell: Annotated[CellChoice, Query()]
) -> Response:
    """A cell's draws of the latents, with their log-weights. The default is the best cell."""
    body = await service.predictor.bulk.call("answers:samples", job, cell.kernel, cell.dim)
    return _stream(body, JSON)


@router.get("/members/{index}", **_download(_BINARY))
async def get_member(
    service: CurrentService,
    job: Ensemble,
    index: Annotated[int, Path(ge=0, description="Its place in the result's `members`.")],
) -> Response:
    """A member's sparse fit, as an .npz file of arrays that GPflow can load."""
    body = await service.predictor.bulk.call("answers:member_arrays", job, index)
    return _stream(body, _BINARY, _attachment(f"member-{index}.npz"))


@router.get("/draws", **_download("application/x-netcdf"))
async def get_draws(service: CurrentService, job: Mcmc) -> Response:
    """The chains of a `gp_mcmc` job, for `arviz.from_netcdf`."""
    body = await service.predictor.bulk.call("answers:draws", job)
    return _stream(body, "application/x-netcdf", _attachment("draws.nc"))


@router.post("/observations", response_model=schemas.Observed, openapi_extra=TABLE_BODY)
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


def _reading(options: ReadOptions) -> ReadOptions:
    return ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))


async def _rows(lane: Lane, function: str, *arguments: Any, media: str) -> Response:
    body, notes = await lane.call(function, *arguments, media)
    return _stream(body, media, {"Engplvm-Notes": _notes_header(notes)} if notes else None)


def _notes_header(notes: list[str]) -> str:
    kept = len(notes)
    while len(json.dumps(notes[:kept])) > _NOTES_HEADER_BYTES:
        kept -= 1
    rest = [f"Ask for JSON to see all {len(notes)} notes."] * (kept < len(notes))
    return json.dumps(notes[:kept] + rest)


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def _stream(body: list[bytes], media_type: str, headers: dict[str, str] | None = None) -> Response:
    """In chunks, between which the event loop serves others."""

    async def chunks() -> AsyncIterator[memoryview]:
        for block in body:
            for start in range(0, len(block), _CHUNK_BYTES):
                yield memoryview(block)[start : start + _CHUNK_BYTES]
                await asyncio.sleep(0)

    size = sum(map(len, body))
    headers = {"Content-Length": str(size), **(headers or {})}
    if size <= _CHUNK_BYTES:
        return Response(b"".join(body), headers=headers, media_type=media_type)
    return StreamingResponse(chunks(), headers=headers, media_type=media_type)
