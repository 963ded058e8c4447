"""Trained models, and the methods that make them."""

from typing import Annotated

from fastapi import Path, Query, Response

from facespace import errors
from facespace.api.access import InGallery, gallery_router, keyed_router
from facespace.api.openapi import media, operation
from facespace.api.parameters import DEFAULT_LIMIT, Limit, Offset
from facespace.service import models
from facespace.service.models import training
from facespace.service.models.records import MethodSummary, Model
from facespace.service.runtime.records import Page, Record

router = gallery_router("models")
methods_router = keyed_router("/v1", "models")

Version = Annotated[int, Path(description="The model's version.", examples=[1])]


class Methods(Record):
    default: str
    items: list[MethodSummary]


@methods_router.get("/methods", **operation("write"))
async def list_methods() -> Methods:
    """The methods that can be trained, and their parameters."""
    return Methods(default=training.DEFAULT_METHOD, items=training.describe_methods())


@router.get("/models", **operation("write"))
def list_models(access: InGallery, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0) -> Page[Model]:
    """Every version, oldest first."""
    return models.page(access.service, access.gallery, limit, offset)


@router.get("/models/{version}", **operation("write"))
def get_model(access: InGallery, version: Version) -> Model:
    """One version."""
    return models.get(access.service, access.gallery, version)


@router.post("/models/{version}/activate", **operation("write", errors.ModelErased))
def activate_model(access: InGallery, version: Version) -> Model:
    """Answer with this version. If the gallery has outgrown it, it is refitted first."""
    return models.activate(access.service, access.gallery, version)


@router.post("/models/deactivate", status_code=204, **operation("write"))
def deactivate_model(access: InGallery) -> None:
    """Go back to the untrained matcher. Every version is kept."""
    models.deactivate(access.service, access.gallery)


@router.delete("/models/{version}", status_code=204, **operation("write"))
def delete_model(access: InGallery, version: Version) -> None:
    """Erase a version's arrays. If it is active, the gallery goes back to the untrained matcher."""
    models.discard(access.service, access.gallery, version)


@router.get(
    "/models/{version}/basis",
    response_class=Response,
    **operation("write", errors.ModelErased, answers=media("image/png", "A grid of faces.")),
)
async def get_basis(
    access: InGallery,
    version: Version,
    count: Annotated[int, Query(ge=1, le=100, description="How many directions.")] = 24,
) -> Response:
    """The leading directions of a `pixels` model as a picture: the IFFaces, or the eigenfaces."""
    with access.workload.slot() as slot:
        png = await slot.run(models.basis_picture, access.service, access.gallery, version, count)
    return Response(png, media_type="image/png")
