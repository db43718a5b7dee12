"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Security
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from engplvm_api import problems
from engplvm_api.dependencies import refuse_many_fields
from engplvm_api.middleware import DropAbandoned, Guard, Measure
from engplvm_api.routes import datasets, jobs, operations, results, views
from engplvm_api.web import page
from engplvm_services.service import Service
from engplvm_services.settings import MEGABYTE


def create_app(service: Service, token: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.stop()

    app = FastAPIOffline(
        title="engplvm",
        version=version("engplvm"),
        description="Upload a table, submit a job, poll it, then ask it about rows.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.service = service
    problems.install(app)
    max_upload_bytes = service.settings.max_upload_mb * MEGABYTE
    app.add_middleware(DropAbandoned)
    app.add_middleware(Guard, token=token, max_upload_bytes=max_upload_bytes)
    app.add_middleware(Measure)
    documented_token = Security(HTTPBearer(auto_error=False))  # `Guard` enforces it
    checks = [documented_token, Depends(refuse_many_fields)]
    for routes in (datasets, jobs, results, views, operations):
        app.include_router(routes.router, dependencies=checks, responses=problems.RESPONSES)
    app.include_router(operations.public_router)
    page.mount(app)
    return app
