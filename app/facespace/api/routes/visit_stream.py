"""Visits in frames that come over a WebSocket. OpenAPI can't describe it; docs/api.md does."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from itertools import count

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ValidationError

from facespace import errors
from facespace.api import cors, options, problems
from facespace.api.access import authorize
from facespace.api.parameters import Aspect, Keep, MinFaceSize, Rotate
from facespace.api.sockets import MAX_GREETING_BYTES, NO_GREETING
from facespace.api.workload import Share, Workload
from facespace.service.features.enrollable import check_file_size
from facespace.service.text.names import checked_source
from facespace.service.visits.captures import Moment
from facespace.service.visits.reporter import PASSING
from facespace.service.visits.scene import Viewing
from facespace.service.visits.stays import Origin
from facespace.service.visits.streaming import Stream
from facespace.service.visits.watching import live_clock

log = logging.getLogger(__name__)

router = APIRouter()

_GREETING_SECONDS = 5
# Without frames, the key is checked and visits fall due this often.
_IDLE_SECONDS = 1
_POLICY_VIOLATION = 1008
# These end the stream. Any other refusal is the answer to one frame.
_FINAL = (errors.Unauthorized, errors.Forbidden, errors.NotFound)


class _Greeting(BaseModel):
    key: str


class _Query(BaseModel):
    source: str = ""
    keep: Keep = True
    min_face_size: MinFaceSize = None
    aspect: Aspect = None
    rotate: Rotate = None


@router.websocket("/v1/galleries/{gallery}/visits/stream")
async def stream_visits(socket: WebSocket, gallery: str) -> None:
    with suppress(WebSocketDisconnect):
        await socket.accept()
        try:
            await _serve(socket, gallery)
        except errors.Refusal as refusal:
            await socket.send_json(problems.document_of(refusal))
            await socket.close(_POLICY_VIOLATION)


async def _serve(socket: WebSocket, gallery_name: str) -> None:
    service, workload = socket.app.state.service, socket.app.state.workload
    assert isinstance(workload, Workload)
    key = await _greeting(socket)
    cors.require_origin(socket.headers, service.settings.cors_origins)
    caller, gallery = await authorize(socket, key, "identify", gallery_name)
    assert gallery is not None
    query = _query(socket)
    origin = Origin(checked_source(query.source), live_clock, query.keep, caller.may("write"))
    viewing = Viewing(query.min_face_size, query.aspect, query.rotate)
    with workload.admit(caller.key_id, gallery.id) as share, share.stream_slot():

        def count_bytes(n_bytes: int) -> None:
            check_file_size(share.buffered_bytes)
            share.buffer(n_bytes)

        socket.state.socket.admit(count_bytes)
        stream = await share.call(Stream, service, gallery, origin, viewing, log.warning)
        try:
            await _answer_frames(socket, key, share, stream)
        finally:
            await share.call(stream.close)


async def _answer_frames(socket: WebSocket, key: str, share: Share, stream: Stream) -> None:
    for number in count():
        while (photo := await _next_message(socket, _IDLE_SECONDS)) is None:
            await _check_key(socket, key)
            await share.call(stream.wait, time.monotonic())
        if isinstance(photo, str):
            raise errors.InvalidRequest("After the key, each message must be an image, as binary.")
        moment = Moment(number, time.monotonic())
        try:
            await _check_key(socket, key)
            with share.slot() as slot:
                answer = (await slot.run(stream.answer, photo, moment)).model_dump_json()
        except _FINAL:
            raise
        except errors.Refusal as refusal:
            answer = json.dumps(problems.document_of(refusal))
        share.release()
        await socket.send_text(answer)


async def _check_key(socket: WebSocket, key: str) -> None:
    """Check the key again, without the gallery's name, so that a stream outlasts a rename.

    While the database is away, frames still count towards their visits, and are answered with 503.
    """
    with suppress(*PASSING):
        await authorize(socket, key, "identify", None)


async def _next_message(socket: WebSocket, seconds: float) -> str | bytes | None:
    """The client's next message, or None if none comes within `seconds`."""
    try:
        async with asyncio.timeout(seconds):
            message = await socket.receive()
    except TimeoutError:
        return None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if "refusal" in message:
        raise message["refusal"]
    content: str | bytes = message.get("bytes", message.get("text"))
    return content


async def _greeting(socket: WebSocket) -> str:
    """The key, which a browser can't send as a header."""
    text = await _next_message(socket, _GREETING_SECONDS)
    if isinstance(text, str) and len(text.encode()) <= MAX_GREETING_BYTES:
        with suppress(ValidationError):
            return _Greeting.model_validate_json(text).key.strip()
    raise errors.Unauthorized(NO_GREETING)


def _query(socket: WebSocket) -> _Query:
    for name in socket.query_params:
        options.require_known("query parameter", name, _Query.model_fields)
    try:
        return _Query.model_validate(dict(socket.query_params))
    except ValidationError as error:
        raise problems.invalid(error.errors()) from None
