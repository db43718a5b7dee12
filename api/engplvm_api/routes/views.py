"""What the web page and the report draw. The shape of this JSON follows the page."""

import asyncio
import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from engplvm_api.dependencies import CurrentService
from engplvm_api.routes.results import AnyJob, Ensemble
from engplvm_api.web.report import render_report
from engplvm_services.service import Service
from engplvm_services.store.files import StoredFile

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["views"])


@router.get("/views", response_model=dict[str, Any])
async def get_views(service: CurrentService, job: AnyJob) -> Response:
    """All that the web page draws at first, thinned for large tables."""
    return await _answer(service, "views:overview", job)


@router.get("/views/column", response_model=dict[str, Any])
async def get_column_view(
    service: CurrentService, job_id: str, job: Ensemble, name: str
) -> Response:
    """Any column's cells in the rows that are drawn, and a feature's course along each axis."""
    return await _answer(service, "views:column", job, _table_file(service, job_id), name)


@router.get("/views/course", response_model=dict[str, Any])
async def get_course_view(service: CurrentService, job: Ensemble, name: str) -> Response:
    """The course alone, for which the table need not be read."""
    return await _answer(service, "views:course", job, name)


@router.get("/views/row", response_model=dict[str, Any])
async def get_row_view(
    service: CurrentService, job: Ensemble, row_id: Annotated[str, Query(alias="id")]
) -> Response:
    """The rows with this id, whether they are drawn or not."""
    return await _answer(service, "views:row", job, row_id)


@router.get("/report", response_class=HTMLResponse)
async def get_report(service: CurrentService, job_id: str, job: AnyJob) -> str:
    """The same views as one self-contained page."""
    views = await service.predictor.bulk.call("views:standalone", job, _table_file(service, job_id))
    status = service.jobs.status(job_id)
    title = " on ".join(filter(None, [status["name"], status["dataset_name"]]))
    return await asyncio.to_thread(lambda: render_report(json.loads(views), title=title))


def _table_file(service: Service, job_id: str) -> StoredFile:
    return service.store.table_file(service.store.job(job_id)["dataset_id"])


async def _answer(service: Service, function: str, *arguments: Any) -> Response:
    body = await service.predictor.bulk.call(function, *arguments)
    return Response(body, media_type="application/json")
