"""API keys."""

from typing import Annotated

from fastapi import Path
from pydantic import AwareDatetime, ConfigDict, Field

from facespace.api.access import Untied, keyed_router
from facespace.api.openapi import operation
from facespace.api.parameters import DEFAULT_LIMIT, Body, Limit, Offset
from facespace.service import galleries, keys
from facespace.service.keys import Key, NewKey, Scope
from facespace.service.runtime.records import Page

router = keyed_router("/v1/keys", "keys")

KeyId = Annotated[int, Path(description="The key's id, not the key itself.", examples=[2])]


class KeyRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"label": "front door"}]})

    scope: Scope = Field(
        "identify",
        description="`identify` asks who is in a photo. `read` also sees subjects, thumbnails, "
        "visits and attendance. `write` also enrolls, erases and downloads. `admin` does all.",
    )
    gallery: str | None = Field(None, description="Ties the key to this gallery.")
    label: str | None = Field(None, description="A note on whose key it is.")
    expires_at: AwareDatetime | None = Field(
        None, strict=False, description="From then on, it is refused. It needs an offset."
    )


@router.post("", status_code=201, **operation("admin"))
def create_key(access: Untied, body: KeyRequest | None = None) -> NewKey:
    """Make a key. It is shown this once: only its hash is stored."""
    body = body or KeyRequest()
    tied_to = None if body.gallery is None else galleries.find(access.service, body.gallery)
    return keys.create(access.service, body.scope, tied_to, body.label, body.expires_at)


@router.get("", **operation("admin"))
def list_keys(access: Untied, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0) -> Page[Key]:
    """The stored keys, oldest first, without the keys themselves."""
    stored = keys.every(access.service)
    return Page(items=stored[offset : offset + limit], total=len(stored))


@router.delete("/{id}", status_code=204, **operation("admin"))
def revoke_key(access: Untied, id: KeyId) -> None:
    """Revoke a key, even the one that is sent. Every server refuses it from its next request on."""
    keys.revoke(access.service, str(id))
