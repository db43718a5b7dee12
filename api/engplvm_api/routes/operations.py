"""What operators and their tools ask."""

from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from engplvm_api import schemas
from engplvm_api.dependencies import CurrentService
from engplvm_services.errors import Unavailable

router = APIRouter(tags=["operations"])
public_router = APIRouter(tags=["operations"])


@public_router.get("/healthz", response_model=schemas.Health)
async def get_health(service: CurrentService) -> Any:
    """200 when jobs can be submitted. It needs no token."""
    if not service.healthy:
        raise Unavailable("The aggregator has stopped. Restart the service.")
    return {"status": "ok"}


@router.get("/v1/cluster", response_model=schemas.Cluster)
async def get_cluster(service: CurrentService) -> Any:
    """The nodes, the actors and what they are doing, and the queue."""
    return service.cluster_status()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(service: CurrentService) -> Response:
    """For Prometheus."""
    service.update_gauges()
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
