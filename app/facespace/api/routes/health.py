"""Health, metrics, and what a key may do."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from facespace.api.access import Authorized, InGallery, Untied, keyed_router
from facespace.api.openapi import operation, refused
from facespace.errors import (
    DatabaseUnavailable,
    Forbidden,
    InvalidNetwork,
    NetworksUnavailable,
    Overloaded,
)
from facespace.kinds import Kind
from facespace.service.background.status import count_unfinished
from facespace.service.cameras.health import CameraMetrics
from facespace.service.keys import Scope
from facespace.service.runtime.records import Record

public = APIRouter(tags=["service"], redirect_slashes=False)
keyed = keyed_router("", "service")

Obstacle = Literal["pixels", "closed_set", "log_off"]


class Health(Record):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    networks: bool = Field(
        description="Whether the face networks are loaded. Without them, only `pixels` galleries "
        "work."
    )


class GalleryReadiness(Record):
    ready: bool = Field(description="Whether the networks that the gallery needs are loaded.")
    detail: str | None = Field(examples=[None], description="Why they are not.")
    features: Kind


class OwnKey(Record):
    id: int | None = Field(description="As in `GET /v1/keys`. Null for FACESPACE_API_KEY.")
    scope: Scope
    gallery: str | None = Field(description="The gallery that the key is tied to.")


class Kiosk(Record):
    gallery: str = Field(examples=["club"], description="The name that it has now.")
    notice: str | None = Field(examples=[None], description="The gallery's `kiosk_notice`.")
    obstacle: Obstacle | None = Field(
        examples=[None],
        description="Why nobody can be checked in. A closed set would greet strangers as members.",
    )


@public.get("/healthz")
async def health() -> Health:
    """The process is alive. Answers under any load, and without the database."""
    return Health()


@public.get("/readyz", responses=refused(DatabaseUnavailable, Overloaded))
async def readiness(request: Request) -> Readiness:
    """Start-up is over, the database answers, and there is room for another key's request."""
    service, workload = request.app.state.service, request.app.state.workload
    if not workload.has_room:
        raise Overloaded("The server's queue is full for every key. Add a replica.")
    await workload.look_up(count_unfinished, service)
    return Readiness(networks=service.extractors.have_networks)


@keyed.get("/v1/key", **operation("identify"))
async def own_key(request: Request, access: Authorized) -> OwnKey:
    """What the key that is sent may do."""
    tied_to = request.state.gallery
    return OwnKey(
        id=access.caller.key_id,
        scope=access.caller.scope,
        gallery=tied_to.name if tied_to else None,
    )


@keyed.get("/v1/kiosk", **operation("identify", Forbidden))
async def get_kiosk(request: Request, access: Authorized) -> Kiosk:
    """What a check-in page must know of its key's gallery.

    A kiosk stands in public, so its key must have scope `identify`, and be tied to the gallery.
    """
    gallery = request.state.gallery
    if gallery is None or access.caller.scope != "identify":
        raise Forbidden("A kiosk takes only a key of scope `identify` that is tied to a gallery.")
    obstacles: dict[Obstacle, bool] = {
        "pixels": gallery.kind == "pixels",
        "closed_set": gallery.false_match_rate == 1,
        "log_off": not gallery.keep_visits_days,
    }
    obstacle = next((name for name, is_there in obstacles.items() if is_there), None)
    return Kiosk(gallery=gallery.name, notice=gallery.kiosk_notice, obstacle=obstacle)


@keyed.get("/v1/galleries/{gallery}/ready", **operation("identify"))
async def gallery_readiness(access: InGallery) -> GalleryReadiness:
    """Whether the gallery exists and can read a photo, for a client that has sent none yet."""
    service, gallery = access.service, access.gallery
    try:
        with access.workload.slot() as slot:
            await slot.run(lambda: service.spaces.of(gallery).load())
            if gallery.require_live:
                await slot.run(service.extractors.liveness)
    except (NetworksUnavailable, InvalidNetwork) as refusal:
        return GalleryReadiness(ready=False, detail=refusal.detail, features=gallery.kind)
    return GalleryReadiness(ready=True, detail=None, features=gallery.kind)


@keyed.get("/metrics", response_class=PlainTextResponse, **operation("admin"))
def metrics(access: Untied) -> Response:
    """This process's metrics and each camera's state, for Prometheus."""
    own = access.service.metrics
    own.queue_depth.labels("requests").set(access.workload.whole.queue.used)
    with suppress(DatabaseUnavailable):
        own.queue_depth.labels("jobs").set(count_unfinished(access.service))
    cameras = generate_latest(CameraMetrics(access.service))
    return Response(generate_latest(own.registry) + cameras, media_type=CONTENT_TYPE_LATEST)
