"""The FastAPI application."""

from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

from facespace.api import openapi, problems
from facespace.api.access_logging import AccessLogger
from facespace.api.long_polls import LongPolls
from facespace.api.middleware import RequestMiddleware
from facespace.api.routes import (
    access_log,
    attendance,
    cameras,
    embedders,
    galleries,
    health,
    images,
    imports,
    jobs,
    keys,
    models,
    recognition,
    strangers,
    subjects,
    subjects_by_id,
    unknown,
    visit_log,
    visit_stream,
    visits,
)
from facespace.api.workload import Workload
from facespace.service.runtime.service import Service
from facespace.service.visits import log

_ROUTERS = (
    recognition.router,
    visits.router,
    visit_log.router,
    attendance.router,
    visit_stream.router,
    unknown.router,
    cameras.router,
    galleries.router,
    embedders.router,
    subjects.router,
    subjects_by_id.router,
    images.router,
    strangers.router,
    models.router,
    models.methods_router,
    jobs.gallery_jobs,
    imports.router,
    jobs.router,
    keys.router,
    access_log.router,
    health.keyed,
    health.public,
)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return openapi.completed(super().openapi())


def create_app(service: Service, workload: Workload) -> FastAPI:
    app = _Application(
        title="Facespace",
        version=version("facespace"),
        description=openapi.DESCRIPTION,
        servers=[{"url": "."}],  # relative, so that /docs works under a proxy's path prefix
        generate_unique_id_function=lambda route: route.name,  # generated clients' function names
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Traces would carry paths, and paths carry names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service, app.state.workload = service, workload
    app.state.access_logger = AccessLogger(service)
    app.state.long_polls = LongPolls(workload, partial(log.newest_id, service))
    app.add_middleware(RequestMiddleware, metrics=service.metrics)
    problems.install(app)
    for router in _ROUTERS:
        app.include_router(router)
    _add_docs(app)
    return app


def _add_docs(app: FastAPI) -> None:
    """Swagger UI from files on this machine, so that the page works offline and calls no one."""

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Facespace API",
            swagger_js_url="docs/files/swagger-ui-bundle.js",
            swagger_css_url="docs/files/swagger-ui.css",
            swagger_favicon_url="docs/files/favicon.png",
            swagger_ui_parameters={"validatorUrl": None},
        )

    app.mount("/docs/files", StaticFiles(directory=str(files("fastapi_offline") / "static")))
