"""The health of a gallery's cameras."""

from typing import Annotated

from fastapi import Query

from facespace.api.access import InGallery, gallery_router
from facespace.api.openapi import operation
from facespace.api.parameters import DEFAULT_LIMIT, Limit, Offset
from facespace.service.cameras import health
from facespace.service.cameras.health import CameraHealth
from facespace.service.runtime.records import Page

router = gallery_router("cameras")


@router.get("/cameras", **operation("read"))
def list_cameras(
    access: InGallery, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0
) -> Page[CameraHealth]:
    """Each camera that `facespace watch` has followed, as its watcher last saw it.

    The server itself never connects to a camera.
    """
    return health.page(access.service, access.gallery, limit, offset)


@router.delete("/cameras", status_code=204, **operation("write"))
def forget_camera(
    access: InGallery, name: Annotated[str, Query(description="The camera's name.")]
) -> None:
    """Take a camera that is gone off the list. One that is still watched comes back."""
    health.forget(access.service, access.gallery, name)
