"""Galleries."""

from pydantic import ConfigDict, Field

from facespace import errors
from facespace.api.access import Authorized, InGallery, Untied, keyed_router
from facespace.api.openapi import operation
from facespace.api.parameters import DEFAULT_LIMIT, Body, Limit, Offset
from facespace.core.matching.index import DEFAULT_FALSE_MATCH_RATE
from facespace.kinds import Kind
from facespace.service import erasure, galleries
from facespace.service.galleries.records import Gallery, VisitSettings
from facespace.service.recognition import auditing, dismissing
from facespace.service.recognition.auditing import Audit
from facespace.service.runtime.records import Page
from facespace.service.visits import expiry
from facespace.vision import Preparation

router = keyed_router("/v1/galleries", "galleries")


class NewGallery(VisitSettings, Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "club"}]})

    name: str
    features: Kind = Field(
        "embedding",
        description="`embedding` is for ordinary photos; `pixels` for face crops, as in the "
        "papers.",
    )
    false_match_rate: float = Field(
        DEFAULT_FALSE_MATCH_RATE,
        description="The target for the share of strangers who are given a name. 1 always names "
        "the best match.",
    )
    preparation: Preparation | None = Field(
        None, description="For `pixels` only. It can't be changed later."
    )
    embedder: str | None = Field(
        None, description="For `embedding` only: one of `GET /v1/embedders`. `sface` by default."
    )


class GalleryChanges(VisitSettings, Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"false_match_rate": 0.001}]})

    name: str | None = None
    false_match_rate: float | None = Field(None, description="Applies from the next request on.")
    embedder: str | None = Field(
        None,
        description="Starts a switch. The old embedder answers until every image has the new "
        "one's features. Naming the old one calls the switch off.",
    )


class FalseFinding(Body):
    """The finding to dismiss. Give either `image` or `subject_ids`."""

    image: str | None = Field(None, description="The id of an image that is rightly filed.")
    subject_ids: list[str] | None = Field(
        None, min_length=2, max_length=2, description="Two subjects who are two people."
    )


@router.post("", status_code=201, **operation("admin", errors.AlreadyExists))
def create_gallery(access: Untied, body: NewGallery) -> Gallery:
    """Create a gallery: a set of subjects that are searched together.

    Its `features` can't be changed later. A closed set names every face, even a known stranger's, a
    poor one, or the second that matches one subject.
    """
    return Gallery.of(
        galleries.create(
            access.service,
            body.name,
            body.features,
            body.false_match_rate,
            body.preparation,
            body.embedder,
            visit_settings=body,
        )
    )


@router.get("", **operation("read"))
def list_galleries(
    access: Authorized, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0
) -> Page[Gallery]:
    """The galleries that the key reaches, oldest first."""
    return galleries.page(access.service, access.caller.gallery_id, limit, offset)


@router.get("/{gallery}", **operation("read"))
async def get_gallery(access: InGallery) -> Gallery:
    """A gallery's settings, counts and active model."""
    return Gallery.of(access.gallery)


@router.patch("/{gallery}", **operation("admin", errors.AlreadyExists))
def change_gallery(access: InGallery, body: GalleryChanges) -> Gallery:
    """Rename a gallery, or change its settings. Keys that are tied to it stay so."""
    service, gallery = access.service, access.gallery

    def update() -> Gallery:
        return galleries.update(
            service, gallery, body.name, body.false_match_rate, body.embedder, body
        )

    retention = {"keep_visits_days", "keep_pictures_days", "keep_unknown_days"}
    may_erase = body.model_fields_set & retention
    return expiry.expiring_after(service, gallery.id, update) if may_erase else update()


@router.delete("/{gallery}", status_code=204, **operation("admin"))
def delete_gallery(access: InGallery) -> None:
    """Erase a gallery, with its subjects, images, models, jobs and the keys tied to it."""
    erasure.delete_gallery(access.service, access.gallery)


@router.post("/{gallery}/empty", status_code=204, **operation("admin"))
def empty_gallery(access: InGallery) -> None:
    """Erase every subject, stranger, visit and kept face, but keep the gallery and its keys."""
    erasure.empty_gallery(access.service, access.gallery)


@router.get("/{gallery}/audit", **operation("write"))
async def audit_gallery(access: InGallery) -> Audit:
    """Find photos that may be under the wrong name, and subjects who may be one person.

    Move an image that `looks_like_other`, and look at one that is `unlike_own`. Merge a
    `same_person` pair, and enroll more photos of a `confusable` one. It lists the worst 200 of each
    kind, and its time grows with the square of the gallery. On `pixels` it misses some errors.
    """
    with access.workload.slot(analysis=True) as slot:
        return await slot.run(auditing.audit, access.service, access.gallery)


@router.post("/{gallery}/audit/dismissed", status_code=204, **operation("write"))
def dismiss_finding(access: InGallery, body: FalseFinding) -> None:
    """Say that a finding is false. The audit then only counts it.

    That is forgotten when the image is moved or erased, or a subject is erased or merged.
    """
    match body.image, body.subject_ids:
        case str(image), None:
            dismissing.dismiss_image(access.service, access.gallery, image)
        case None, [first, second]:
            dismissing.dismiss_pair(access.service, access.gallery, (first, second))
        case _:
            raise errors.InvalidRequest("Give either `image` or `subject_ids`.")


@router.delete("/{gallery}/audit/dismissed", status_code=204, **operation("write"))
def restore_findings(access: InGallery) -> None:
    """Let the audit list every finding again."""
    dismissing.restore_all(access.service, access.gallery)
