"""A job's life, from submission to deletion."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from fastapi.openapi.models import Example

from engplvm.specs import Spec
from engplvm_api import schemas
from engplvm_api.dependencies import CurrentService, IdempotencyKey, Paging

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_EXAMPLES = {
    "default": Example(
        summary="Find the dimension, embed and classify",
        value={"dataset_id": schemas.EXAMPLE_ID, "label": "species"},
    ),
    "grid": Example(
        summary="A grid of your own, within a minute",
        value={
            "dataset_id": schemas.EXAMPLE_ID,
            "dims": [1, 2, 3],
            "kernels": ["rbf", "matern32"],
            "starts": 4,
            "time_limit": 60,
        },
    ),
    "extends": Example(
        summary="Add a dim to a finished job", value={"extends": schemas.EXAMPLE_ID, "dims": [4]}
    ),
    "gp_mcmc": Example(
        summary="A fully Bayesian GP classifier",
        value={"kind": "gp_mcmc", "dataset_id": schemas.EXAMPLE_ID, "label": "species"},
    ),
}


class JobFilter(Paging):
    state: schemas.JobState | None = None


@router.post("", status_code=202, response_model=schemas.Job)
async def submit_job(
    service: CurrentService,
    spec: Annotated[Spec, Body(openapi_examples=_EXAMPLES)],
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Any:
    """Check a spec against its table, and queue it."""
    job = await service.jobs.submit(spec, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{job['id']}"
    return job


@router.get("", response_model=schemas.Page[schemas.Job])
def list_jobs(service: CurrentService, page: Annotated[JobFilter, Query()]) -> Any:
    items, total = service.jobs.page(page.offset, page.limit, page.state)
    return {"items": items, "total": total, "offset": page.offset, "limit": page.limit}


@router.get("/{job_id}", response_model=schemas.Job)
async def get_job(service: CurrentService, job_id: str) -> Any:
    # On the event loop: a read by key never waits for a writer, and costs less than a thread.
    return service.jobs.status(job_id)


@router.post("/{job_id}/cancel", response_model=schemas.Job)
def cancel_job(service: CurrentService, job_id: str) -> Any:
    """Stop a job and free its workers. A job that `extends` it reuses its finished tasks."""
    return service.jobs.cancel(job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(service: CurrentService, job_id: str) -> None:
    """Remove a job that has ended, with its result and observations."""
    service.jobs.delete(job_id)
