"""Photos, sent as the parts of a form or as base64 in JSON."""

import base64
import re
from dataclasses import dataclass

from starlette.requests import Request

from facespace.api.bodies import media_type_of, read_body
from facespace.api.forms import read_form
from facespace.api.workload import Slot
from facespace.compreface.faults import Cause, Fault, reported_as
from facespace.compreface.inputs import parsed, query_of
from facespace.errors import InvalidRequest
from facespace.service.features.enrollable import MAX_FILE_BYTES
from facespace.service.subjects.enrollment import Upload
from facespace.vision import MemoryBudget

# Base64 adds a third. The rest is for line breaks, and for encoders that escape `/` or `+`.
MAX_ENCODED_FILE_BYTES = MAX_FILE_BYTES * 3 // 2
# Counting commas bounds the number of JSON values, which could take gigabytes to parse.
_MAX_COMMAS = 1000
_DATA_URL = re.compile(r"data:[^,]{0,1000};base64,", re.IGNORECASE)


@dataclass(frozen=True)
class Sent:
    photos: list[Upload]
    parameters: dict[str, str]


async def read_photos(request: Request, slot: Slot, *fields: str) -> Sent:
    """One photo for each field. A form's text fields count as query parameters."""
    query = query_of(request)
    media_type = media_type_of(request)
    if media_type == "multipart/form-data":
        with reported_as(InvalidRequest, Cause.MISSING_PART):
            form = await read_form(request, fields)
            return Sent([form.upload(field) for field in fields], form.texts | query)
    if media_type == "application/json":
        body = await read_body(request, MAX_ENCODED_FILE_BYTES * len(fields))
        memory = request.app.state.service.memory
        return Sent(await slot.run(_decoded_photos, memory, body, fields), query)
    raise Fault(
        Cause.WRONG_CONTENT_TYPE,
        "Send the photo as multipart/form-data, or in base64 as application/json.",
    )


def _decoded_photos(memory: MemoryBudget, body: bytes, fields: tuple[str, ...]) -> list[Upload]:
    if body.count(b",") > _MAX_COMMAS:
        raise Fault(Cause.INVALID, "The body has too many values. Send each photo as one string.")
    # The text and its strings, whose characters take four bytes each if a single one needs that.
    escaped = b"\\" in body and b"\\u" in body  # a single byte is found far faster than two
    copies = 4 if body.isascii() and not escaped else 12
    with memory.reserve(copies * len(body), "This JSON body"):
        document = parsed(body)
        texts = document if isinstance(document, dict) else {}
        return [Upload(field, _decoded(field, texts.get(field))) for field in fields]


def _decoded(field: str, text: object) -> bytes:
    if not text or not isinstance(text, str):
        raise Fault(Cause.MISSING_FIELD, f"The body needs `{field}`, a photo in base64.")
    prefix = _DATA_URL.match(text)
    digits = text[prefix.end() if prefix else 0 :]
    if "\r" in digits or "\n" in digits:
        digits = digits.replace("\r", "").replace("\n", "")
    try:
        return base64.b64decode(digits, validate=True)
    except ValueError:
        message = f"`{field}` is not base64. Send it padded, either bare or as a base64 data URL."
        raise Fault(Cause.NOT_AN_IMAGE, message) from None
