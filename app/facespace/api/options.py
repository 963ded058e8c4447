"""Refuses query parameters and form fields that a route doesn't declare.

An option that is silently ignored, such as a misspelt threshold, looks as if it had worked.
"""

from collections.abc import Collection

from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute

from facespace.errors import InvalidRequest
from facespace.service.text.names import printable

FORM_MEDIA_TYPE = "multipart/form-data"


def query_parameters(route: APIRoute) -> list[str]:
    parameters = get_flat_params(route.dependant)
    return [each.alias for each in parameters if isinstance(each.field_info, Query)]


def form_fields(route: APIRoute) -> list[str]:
    """The fields that the route's `openapi.form` describes."""
    content = (route.openapi_extra or {}).get("requestBody", {}).get("content", {})
    return list(content[FORM_MEDIA_TYPE]["schema"]["properties"]) if content else []


def require_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        takes = ", ".join(f"`{each}`" for each in known) or "none"
        raise InvalidRequest(
            f"This route has no {what} `{printable(name[:100])}`. It takes {takes}."
        )
