"""Recognize, verify and detect the faces in photos."""

from collections.abc import Callable
from typing import Any

from starlette.responses import JSONResponse, Response

from facespace.compreface import scores
from facespace.compreface.detection import Options, detect
from facespace.compreface.endpoints import Call, Endpoints
from facespace.compreface.faults import Cause, reported_as
from facespace.compreface.uploads import read_photos
from facespace.errors import NotFound, Refusal
from facespace.service.features.enrollable import chooser
from facespace.service.features.opening import open_gallery
from facespace.service.recognition import comparison, searching

routes = Endpoints()

Reply = dict[str, Any]


@routes.add("POST", "/recognition/recognize", "identify")
async def recognize(call: Call) -> Response:
    return await _with_photos(call, _recognize, "file")


@routes.add("POST", "/recognition/faces/{image_id}/verify", "identify")
async def verify_with_image(call: Call) -> Response:
    return await _with_photos(call, _verify_with_image, "file")


@routes.add("POST", "/detection/detect", "identify")
async def detect_faces(call: Call) -> Response:
    return await _with_photos(call, _detect, "file")


@routes.add("POST", "/verification/verify", "identify")
async def verify(call: Call) -> Response:
    return await _with_photos(call, _verify, "source_image", "target_image")


async def _with_photos(call: Call, work: Callable[..., Reply], *fields: str) -> Response:
    with call.workload.slot() as slot:
        sent = await read_photos(call.request, slot, *fields)
        options, photos = Options.of(sent.parameters), [each.content for each in sent.photos]
        return await slot.run(lambda: JSONResponse(work(call, options, *photos)))


def _recognize(call: Call, options: Options, photo: bytes) -> Reply:
    gallery = open_gallery(call.service, call.gallery)
    detected = detect(gallery.space, photo, options, liveness=gallery.liveness)
    found = searching.search_faces(gallery, detected.reading, options.top_k)
    candidates = scores.candidates(found, match_only=not call.caller.may("write"))
    faces = [
        face | {"subjects": subjects}
        for face, subjects in zip(detected.faces(), candidates, strict=True)
    ]
    return {"result": faces, **detected.versions()}


def _verify_with_image(call: Call, options: Options, photo: bytes) -> Reply:
    gallery = open_gallery(call.service, call.gallery)
    detected = detect(gallery.space, photo, options, liveness=gallery.liveness)
    with reported_as(NotFound, Cause.NO_IMAGE):
        name, compared = comparison.with_image(
            gallery, call.image_id, detected.features, detected.usable
        )
    claims = [
        scores.claim(name, each, match_only=not call.caller.may("write"))
        if gallery.passes_as_live(face.live)
        else scores.NOBODY
        for face, each in zip(detected.reading.faces, compared, strict=True)
    ]
    faces = [face | claim for face, claim in zip(detected.faces(), claims, strict=True)]
    return {"result": faces, **detected.versions()}


def _detect(call: Call, options: Options, photo: bytes) -> Reply:
    # Embedding is most of a group photo's time, and only these two options show anything of it.
    features = options.wants("calculator") or options.status
    detected = detect(call.embedding_space(), photo, options, features=features)
    return {"result": detected.faces(), **detected.versions()}


def _verify(call: Call, options: Options, source_photo: bytes, target_photo: bytes) -> Reply:
    space, field = call.embedding_space(), "source_image"
    try:
        source = detect(space, source_photo, options, chooser(0 if options.limit == 1 else None))
        field = "target_image"
        target = detect(space, target_photo, options)
    except Refusal as refusal:
        raise refusal.about_file(field) from None
    usable = [fit and source.usable[0] for fit in target.usable]
    compared = comparison.with_embedding(space, source.features[0], target.features, usable)
    matches = [
        face | {"similarity": scores.of_comparison(each)}
        for face, each in zip(target.faces(), compared, strict=True)
    ]
    pair = {"source_image_face": source.faces()[0], "face_matches": matches, **source.versions()}
    return {"result": [pair]}
