"""Visits in frames or a clip."""

import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Request

from facespace import errors
from facespace.api import openapi
from facespace.api.access import Access, InGallery, gallery_router
from facespace.api.forms import MAX_FILES, read_recording_form
from facespace.api.openapi import PHOTO_REFUSALS, operation
from facespace.api.parameters import Aspect, Keep, MinFaceSize, Rotate
from facespace.service.runtime.switches import SpaceChanged
from facespace.service.text.names import checked_source
from facespace.service.visits.records import Visits
from facespace.service.visits.scene import Viewing
from facespace.service.visits.uploads import Recording, VisitRequest

router = gallery_router("visits")

_FORM = openapi.form(
    [],
    image={
        "type": "array",
        "items": openapi.file_field("A frame."),
        "maxItems": MAX_FILES,
        "description": "Frames of one camera, in order.",
    },
    video=openapi.file_field("A clip, in place of frames, as a phone or a recorder saves it."),
    source=openapi.text_field("Which camera or door this is.", "front door"),
    recorded_at=openapi.text_field(
        "When the frames or the clip began, in ISO 8601 with an offset. It needs scope `write`.",
        "2027-01-01T08:30:00+01:00",
    ),
)
_REFUSALS = (*PHOTO_REFUSALS, errors.UnsupportedVideo, errors.DamagedVideo, errors.Interrupted)
# A client's clock may be ahead by this much.
_CLOCK_SKEW_SECONDS = 5


@router.post("/visits", **operation("identify", *_REFUSALS, form=_FORM))
async def decide_visits(
    request: Request,
    access: InGallery,
    min_face_size: MinFaceSize = None,
    aspect: Aspect = None,
    rotate: Rotate = None,
    keep: Keep = True,
    include: Annotated[
        Literal["sighting"] | None,
        Query(description="Adds each person's portrait, and where and when they were seen."),
    ] = None,
) -> Visits:
    """Say who appears in a series of frames or a clip: one answer for each person.

    The gallery's false match rate holds for each visit, however many frames it has.
    """
    server = access.workload.whole
    with access.workload.slot() as slot:
        form = await read_recording_form(request)
        asked = VisitRequest(
            checked_source(form.texts.get("source", "")),
            Viewing(min_face_size, aspect, rotate),
            _recorded_at(access, form.texts.get("recorded_at", "").strip()),
            keep=keep,
            trusted=access.caller.may("write"),
            with_sightings=bool(include),
        )
        if form.has_file("image") == form.has_file("video"):
            raise errors.InvalidRequest(
                "Send either frames as `image` or one clip as `video`. With curl, add "
                "-F image=@FILE for each frame, or -F video=@FILE."
            )
        while True:
            with suppress(SpaceChanged):
                recording = await slot.run(Recording, access.service, access.gallery, asked)
                if form.has_file("video"):
                    await slot.on(server.clip_threads).run(
                        recording.add_clip, form.upload("video"), lambda: server.stopping
                    )
                else:
                    # Each frame queues by itself, so that many don't hold up identification.
                    for photo in form.uploads("image"):
                        await slot.run(recording.add_photo, photo)
                return await slot.run(recording.visits)


def _recorded_at(access: Access, text: str) -> float | None:
    if not text:
        return None
    access.caller.require("write")
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if moment.tzinfo and 0 <= moment.timestamp() <= time.time() + _CLOCK_SKEW_SECONDS:
            return moment.timestamp()
    raise errors.InvalidRequest(
        "`recorded_at` must be a time in ISO 8601 with an offset, such as "
        "2027-01-01T08:30:00+01:00, from 1970 on and not in the future."
    )
