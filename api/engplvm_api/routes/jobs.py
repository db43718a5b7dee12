"""A job's life, from submission to deletion."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from fastapi.openapi.models import Example
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, Tag

from engplvm.specs import BY_KIND, NOT_HUGE, parse_spec
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.specs.mcmc import McmcSpec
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


JobName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class _Named(BaseModel):
    name: JobName | None = Field(None, description='For people. Omitted: "Job" and a number.')


class EnsembleJob(_Named, EnsembleSpec):
    pass


class McmcJob(_Named, McmcSpec):
    pass


NewJob = Annotated[
    Annotated[EnsembleJob, Tag("ensemble")] | Annotated[McmcJob, Tag("gp_mcmc")], BY_KIND, NOT_HUGE
]


class Renaming(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: JobName


class JobFilter(Paging):
    state: schemas.JobState | None = None


@router.post("", status_code=202, response_model=schemas.Job)
async def submit_job(
    service: CurrentService,
    given: Annotated[NewJob, Body(openapi_examples=_EXAMPLES)],
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Any:
    """Check a spec against its table, and queue it."""
    spec = parse_spec(given.model_dump(exclude={"name"}, exclude_unset=True))
    job = await service.jobs.submit(spec, given.name, idempotency_key)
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


@router.patch("/{job_id}", response_model=schemas.Job)
def rename_job(service: CurrentService, job_id: str, renaming: Renaming) -> Any:
    return service.jobs.rename(job_id, renaming.name)


@router.post("/{job_id}/cancel", response_model=schemas.Job)
def cancel_job(service: CurrentService, job_id: str) -> Any:
    """Stop a job and free its workers. A job that `extends` it reuses its finished tasks."""
    return service.jobs.cancel(job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(service: CurrentService, job_id: str) -> None:
    """Remove a job that has ended, with its result and observations."""
    service.jobs.delete(job_id)
