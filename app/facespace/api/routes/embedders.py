"""Embedders. Only `facespace embedders add` adds one: a network is never uploaded."""

from facespace.api.access import Authorized, keyed_router
from facespace.api.openapi import operation
from facespace.service.embedders import catalog
from facespace.service.embedders.records import EmbedderSummary
from facespace.service.runtime.records import Page

router = keyed_router("/v1/embedders", "galleries")


@router.get("", **operation("write"))
def list_embedders(access: Authorized) -> Page[EmbedderSummary]:
    """The networks that an `embedding` gallery can use."""
    return catalog.every(access.service)
