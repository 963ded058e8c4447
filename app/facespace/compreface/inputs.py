"""Query parameters, JSON bodies and names, read as leniently as CompreFace's clients need."""

import json
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.requests import Request

from facespace.api.bodies import MAX_JSON_BYTES, read_body
from facespace.compreface.faults import Cause, Fault
from facespace.service.text.names import checked_name


class ClientInput(BaseModel):
    """Fields that we don't know are ignored: the SDK sends some."""

    model_config = ConfigDict(allow_inf_nan=False)

    @classmethod
    def of(cls, values: object) -> Self:
        if not isinstance(values, Mapping):
            raise Fault(Cause.INVALID, "The body must be a JSON object.")
        # Null and empty values count as missing.
        given = {name: value for name, value in values.items() if value not in (None, "", [])}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            field = ".".join(map(str, first["loc"]))
            if first["type"] in ("missing", "too_short"):
                raise Fault(Cause.MISSING_FIELD, f"`{field}` is missing or empty.") from None
            raise Fault(Cause.INVALID, f"`{field}`: {first['msg']}.") from None


def query_of(request: Request) -> dict[str, str]:
    try:
        text = request.scope["query_string"].decode()
        # Strict, or two names in another encoding could become one.
        pairs = parse_qsl(text, keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise Fault(Cause.INVALID, "The query is not UTF-8. Percent-encode it from that.") from None
    values = dict(pairs)
    # The SDK doesn't encode `&`, so that "Tom & Jerry" would enroll or erase Tom.
    if "subject" in values and any(piece and "=" not in piece for piece in text.split("&")):
        raise Fault(Cause.INVALID, "The `subject` seems cut off by an `&`. Send that as `%26`.")
    if sum(name == "subject" for name, _ in pairs) > 1:
        raise Fault(Cause.INVALID, "The query has several `subject` parameters. Send just one.")
    return values


def parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise Fault(Cause.INVALID, "The body is not valid JSON. Send it as that.") from None


async def read_json(request: Request) -> Any:
    """The body, taken for JSON whatever it declares."""
    return parsed(await read_body(request, MAX_JSON_BYTES))


def new_name(text: str) -> str:
    if "/" in text:
        raise Fault(Cause.FORBIDDEN_CHARACTER, "The subject's name may not hold `/`.")
    return checked_name(text, "subject's name")


def subject_parameter(parameters: Mapping[str, str]) -> str:
    if "subject" not in parameters:
        raise Fault(Cause.MISSING_PARAMETER, "The parameter `subject` is missing.")
    if not parameters["subject"].strip():
        raise Fault(Cause.INVALID, "The parameter `subject` is blank. Give a name.")
    return parameters["subject"]
