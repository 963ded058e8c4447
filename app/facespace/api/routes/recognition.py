"""Enroll, identify and verify."""

from functools import partial
from typing import Annotated, Literal

from fastapi import Query, Request

from facespace import errors
from facespace.api import openapi
from facespace.api.access import InGallery, gallery_router
from facespace.api.forms import MAX_FILES, read_form, read_photo
from facespace.api.openapi import FACE_REFUSALS, PHOTO_REFUSALS, operation
from facespace.api.parameters import MinFaceSize
from facespace.service.recognition import identification, verification
from facespace.service.recognition.records import Identification, Verification
from facespace.service.subjects import enrollment
from facespace.service.subjects.finding import reference
from facespace.service.subjects.records import Enrollment

router = gallery_router("recognition")

FACE_FIELD = {
    "type": "string",
    "pattern": "^[0-9]*$",
    "default": "",
    "description": "Which face, if there are several of like size: 0 is the largest.",
}
FORCE_FIELD = {
    "type": "boolean",
    "default": False,
    "description": "Store what would be refused as `looks_like_other` or `unlike_own`.",
}
_PROBE = "A photo. It is neither stored nor logged."
_PROBE_FIELD = openapi.file_field(_PROBE)
_SUBJECT_FIELDS = {
    "subject": openapi.text_field("The person's name.", "Ada Lovelace"),
    "subject_id": {
        "type": "string",
        "default": "",
        "description": "In place of `subject`. It never creates a subject.",
    },
}
_ENROLL_FORM = openapi.form(
    ["image"],
    **_SUBJECT_FIELDS,
    image={
        "type": "array",
        "items": openapi.file_field("A photo of the person."),
        "minItems": 1,
        "maxItems": MAX_FILES,
        "description": "Photos of the person. Three or more, taken on different days, work best.",
    },
    face=FACE_FIELD,
    force=FORCE_FIELD,
)
_IDENTIFY_FORM = openapi.photo_or_form(_PROBE)
_VERIFY_FORM = openapi.form(["image"], **_SUBJECT_FIELDS, image=_PROBE_FIELD)


@router.post("/identify", **operation("identify", *PHOTO_REFUSALS, form=_IDENTIFY_FORM))
async def identify(
    request: Request,
    access: InGallery,
    top_k: Annotated[int, Query(ge=1, le=1000, description="Candidates for each face.")] = 3,
    include: Annotated[
        Literal["embedding"] | None,
        Query(description="Adds each face's embedding. It needs the scope `write`."),
    ] = None,
    min_face_size: MinFaceSize = None,
    repeats: Annotated[
        bool, Query(description="Let one subject be named on several faces, as in a mirror.")
    ] = False,
) -> Identification:
    """Say who is in a photo. A face that is nobody in the gallery gets `subject: null`.

    Its `reason` is then one of these:

    - `below_threshold`: a stranger could well score this high.
    - `known_stranger`: it is at least as like a known stranger as any subject.
    - `better_face`: another face in the photo matches that subject better, and `repeats` is off.
    - `poor_quality`: it is too small or too blurred to trust.
    - `not_live`: the gallery has `require_live`, and the face failed that check.
    - `empty_gallery`: there is no subject to compare with.
    - `uncalibrated`: a `pixels` gallery has under 8 subjects, too few to set a threshold.
    """
    if include:
        access.caller.require("write")
        if access.gallery.embedder is None:
            raise errors.InvalidRequest("A `pixels` gallery has no embeddings. Omit `include`.")
    with access.workload.slot() as slot:
        photo = await read_photo(request)
        return await slot.run(
            identification.identify,
            access.service,
            access.gallery,
            photo,
            top_k,
            with_embeddings=include == "embedding",
            min_face_size=min_face_size,
            repeats=repeats,
            discreet=not access.caller.may("write"),
        )


@router.post("/verify", **operation("identify", *PHOTO_REFUSALS, errors.NoFace, form=_VERIFY_FORM))
async def verify(request: Request, access: InGallery) -> Verification:
    """Say whether the largest face in a photo is the given subject's.

    For a key of scope `identify`, an unknown name answers exactly like any other non-match,
    which has no figures. Other keys get 404 for it.
    """
    with access.workload.slot() as slot:
        form = await read_form(request)
        who = reference(form.texts.get("subject"), form.texts.get("subject_id"))
        photo = form.upload("image")
        return await slot.run(
            verification.verify,
            access.service,
            access.gallery,
            who,
            photo.content,
            discreet=not access.caller.may("write"),
        )


@router.post(
    "/enroll",
    status_code=201,
    **operation(
        "write",
        *FACE_REFUSALS,
        errors.AlreadyExists,
        errors.ErasedMeanwhile,
        errors.LooksLikeOther,
        errors.UnlikeOwn,
        form=_ENROLL_FORM,
    ),
)
async def enroll(request: Request, access: InGallery) -> Enrollment:
    """Add photos to a subject, who is created if need be. They count at once.

    It is all or nothing, and a refusal names the file. A face that looks like someone else in the
    gallery, or unlike the subject's other photos, is refused with the evidence.

    A face with under half the area of the largest is background. Two faces of like size are refused
    with their `boxes`, until `face` picks one. To correct a wrong pick, delete that image first.
    """
    service, gallery = access.service, access.gallery
    with access.workload.slot() as slot:
        form = await read_form(request, many=True)
        who = reference(form.texts.get("subject"), form.texts.get("subject_id"))
        uploads, face = form.uploads("image"), form.whole_number("face")
        force = form.flag("force")
        examine = partial(enrollment.examine, service, gallery, face=face)
        photos = await slot.map(examine, uploads)
        return await access.workload.call(
            enrollment.enroll, service, gallery, who, photos, force=force
        )
