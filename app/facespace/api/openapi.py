"""What each route tells OpenAPI: its scope, its refusals and its form."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from facespace import errors
from facespace.api import problems
from facespace.api.access import SCOPE_FIELD
from facespace.api.bodies import ANY_BYTES
from facespace.api.options import FORM_MEDIA_TYPE
from facespace.service.keys import Scope

Refusals = tuple[type[errors.Refusal], ...]

PHOTO_REFUSALS: Refusals = (
    errors.UnsupportedImage,
    errors.DamagedImage,
    errors.NetworksUnavailable,
)
FACE_REFUSALS: Refusals = (*PHOTO_REFUSALS, errors.NoFace, errors.MultipleFaces, errors.PoorQuality)
_EVERY_ROUTES_REFUSALS: Refusals = (
    errors.Unauthorized,
    errors.Forbidden,
    errors.NotFound,
    errors.TooLarge,
    errors.InvalidRequest,
    errors.Overloaded,
    errors.DatabaseUnavailable,
)

DESCRIPTION = """
Enroll people from photos, train a model, and ask who is in a new photo.

Press **Authorize** and give a key. The first start writes an admin key to `admin.key` in the data
folder, and `facespace keys create` makes more. Each route's `x-scope` is the least scope that it
needs: `identify`, `read`, `write` or `admin`.

Errors are RFC 9457 problem documents with a stable `code`. A parameter or field that a route
doesn't take is refused. A list is a page of `items` with their `total`.
"""
_PAGE_NAME = re.compile(r"\bPage[_\[]([A-Za-z]+)[_\]]")
_SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def operation(
    scope: Scope,
    *refusals: type[errors.Refusal],
    form: dict[str, Any] | None = None,
    answers: Mapping[int, dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """Arguments for a route's decorator."""
    responses = refused(*refusals, *_EVERY_ROUTES_REFUSALS)
    extra: dict[str, Any] = {
        SCOPE_FIELD: scope,
        "security": [{name: []} for name in _SECURITY_SCHEMES],
    }
    return {"responses": {**(answers or {}), **responses}, "openapi_extra": extra | (form or {})}


def refused(*refusals: type[errors.Refusal]) -> dict[int | str, dict[str, Any]]:
    """The answers for these refusals, by status."""
    codes = defaultdict(list)
    for refusal in refusals:
        codes[problems.STATUS[refusal]].append(refusal.code)
    return {status: _problem(status, each) for status, each in sorted(codes.items())}


def form(required: Collection[str], **fields: dict[str, Any]) -> dict[str, Any]:
    """Describe a route's multipart form. A field that isn't listed here is refused."""
    schema = {"type": "object", "required": list(required), "properties": fields}
    content = {FORM_MEDIA_TYPE: {"schema": schema}}
    return {"requestBody": {"required": True, "content": content}}


def photo_or_form(description: str) -> dict[str, Any]:
    """The body that `forms.read_photo` reads."""
    body = form(["image"], image=file_field(description))
    whole = file_field(f"{description} Its Content-Type may also be any image/*.")
    body["requestBody"]["content"][ANY_BYTES] = {"schema": whole}
    return body


def file_field(description: str) -> dict[str, Any]:
    return {"type": "string", "format": "binary", "description": description}


def text_field(description: str, example: str) -> dict[str, Any]:
    return {"type": "string", "description": description, "examples": [example]}


def media(media_type: str, description: str) -> dict[int, dict[str, Any]]:
    """An answer that is a file."""
    if media_type.startswith("text/"):
        content = {media_type: {"schema": {"type": "string"}}}
    else:
        # Generators drop an answer whose type they don't know, and all of them know the second.
        content = {each: {"schema": file_field(description)} for each in (media_type, ANY_BYTES)}
    return {200: {"description": description, "content": content}}


def completed(generated: dict[str, Any]) -> dict[str, Any]:
    """FastAPI's document with the shared components, and `GalleryPage` for `Page_Gallery_`."""
    document: dict[str, Any] = json.loads(_PAGE_NAME.sub(r"\1Page", json.dumps(generated)))
    components = document["components"]
    components["securitySchemes"] = _SECURITY_SCHEMES
    for model in (problems.Problem, problems.Conflict):
        components["schemas"][model.__name__] = model.model_json_schema()
    for methods in document["paths"].values():
        if "patch" in methods:
            _drop_defaults(methods["patch"], components["schemas"])
    return document


def _drop_defaults(patch: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Generated clients send every default, so a rename would also reset the other settings."""
    reference = patch["requestBody"]["content"]["application/json"]["schema"]["$ref"]
    for field in schemas[reference.rpartition("/")[2]]["properties"].values():
        field.pop("default", None)


def _problem(status: int, codes: list[str]) -> dict[str, Any]:
    model = problems.Conflict if errors.LooksLikeOther.code in codes else problems.Problem
    content = {
        "schema": {"$ref": f"#/components/schemas/{model.__name__}"},
        "example": problems.document(status, codes[0], "The cause, and the cure."),
    }
    description = ", ".join(f"`{code}`" for code in codes)
    return {"description": description, "content": {problems.MEDIA_TYPE: content}}
