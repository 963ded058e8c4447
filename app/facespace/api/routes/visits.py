"""Visits in frames or a clip."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Query, Request

from facespace import errors
from facespace.api import openapi
from facespace.api.access import InGallery, gallery_router
from facespace.api.forms import MAX_FILES, read_recording_form
from facespace.api.openapi import PHOTO_REFUSALS, operation
from facespace.api.parameters import MinFaceSize
from facespace.service.features.opening import SpaceChanged
from facespace.service.runtime.names import checked_source
from facespace.service.visits.records import Visits
from facespace.service.visits.uploads import Recording

router = gallery_router("visits")

_FORM = openapi.form(
    [],
    image={
        "type": "array",
        "items": openapi.file_field("A frame."),
        "maxItems": MAX_FILES,
        "description": "Frames of one camera, in order.",
    },
    video=openapi.file_field("A clip, in place of frames: MP4, MOV, MKV, WebM, MPEG or MJPEG."),
    source=openapi.text_field("Which camera or door this is.", "front door"),
)
_REFUSALS = (*PHOTO_REFUSALS, errors.UnsupportedVideo, errors.DamagedVideo, errors.Interrupted)


@router.post("/visits", **operation("identify", *_REFUSALS, form=_FORM))
async def decide_visits(
    request: Request,
    access: InGallery,
    min_face_size: MinFaceSize = None,
    keep: Annotated[
        bool, Query(description="With false, nothing is logged or kept, whatever the gallery says.")
    ] = True,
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
        source = checked_source(form.texts.get("source", ""))
        if form.has_file("image") == form.has_file("video"):
            raise errors.InvalidRequest(
                "Send either frames as `image` or one clip as `video`. With curl, add "
                "-F image=@FILE for each frame, or -F video=@FILE."
            )
        while True:
            with suppress(SpaceChanged):
                recording = await slot.run(
                    Recording, access.service, access.gallery, source, min_face_size
                )
                if form.has_file("video"):
                    await slot.on(server.clip_threads).run(
                        recording.add_clip, form.upload("video"), lambda: server.stopping
                    )
                else:
                    # Each frame queues by itself, so that many don't hold up identification.
                    for photo in form.uploads("image"):
                        await slot.run(recording.add_photo, photo)
                return await slot.run(recording.visits, keep=keep, with_sightings=bool(include))
