"""Subjects."""

from typing import Annotated, Any, cast

from fastapi import Path, Query, Request
from pydantic import Field

from facespace import errors
from facespace.api.access import Access, InGallery, gallery_router
from facespace.api.bodies import MERGE_PATCH, media_type_of
from facespace.api.openapi import operation
from facespace.api.parameters import DEFAULT_LIMIT, Body, Limit, Offset
from facespace.service import erasure, subjects
from facespace.service.galleries import GalleryRow
from facespace.service.runtime.records import Page
from facespace.service.subjects import directory
from facespace.service.subjects.details import Details
from facespace.service.subjects.finding import Reference
from facespace.service.subjects.records import Subject, SubjectSummary
from facespace.service.text.names import MAX_NAME_LENGTH

router = gallery_router("subjects")

Name = Annotated[
    str, Path(description="The subject's name, in any case.", examples=["Ada Lovelace"])
]
Search = Annotated[
    str,
    Query(
        max_length=MAX_NAME_LENGTH,
        description="Words that must each be in the name or the display name, in any order, case "
        "and accents.",
    ),
]
Order = Annotated[directory.Order, Query(description="`enrolled` has the oldest first.")]


class _Described(Body):
    display_name: str | None = Field(
        None, examples=["Ada"], description="For greetings. It need not be unique."
    )
    metadata: dict[str, Any] | None = Field(
        None, examples=[{"team": "Red"}], description="Up to 4 kB. Plain JSON replaces all of it."
    )

    def details(self) -> Details:
        given = self.model_fields_set & _Described.model_fields.keys()
        return cast(Details, {name: getattr(self, name) for name in given})


class NewSubject(_Described):
    name: str = Field(examples=["Grace Hopper"])


class SubjectChange(_Described):
    """What is left out stays as it is. Null clears `display_name` or `metadata`.

    With the Content-Type `application/merge-patch+json`, only the keys of `metadata` that are named
    change, and null removes one (RFC 7396).
    """

    name: str | None = Field(None, examples=["Ada King"])
    merge: bool = Field(
        False,
        description="If another subject has that name, give it this one's images, visits and "
        "the details that it lacks.",
    )

    def apply(
        self, request: Request, access: Access, gallery: GalleryRow, who: Reference
    ) -> Subject:
        return subjects.update(
            access.service,
            gallery,
            who,
            self.details(),
            name=self.name,
            merge=self.merge,
            is_merge_patch=media_type_of(request) == MERGE_PATCH,
        )


@router.post(
    "/subjects", status_code=201, **operation("write", errors.AlreadyExists, errors.ErasedMeanwhile)
)
def create_subject(access: InGallery, body: NewSubject) -> Subject:
    """Create a subject who has no image yet."""
    return subjects.create(access.service, access.gallery, body.name, body.details())


@router.get("/subjects", **operation("read"))
def list_subjects(
    access: InGallery,
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
    search: Search = "",
    order: Order = "enrolled",
) -> Page[SubjectSummary]:
    """The gallery's subjects."""
    return subjects.page(
        access.service,
        access.gallery,
        limit,
        offset,
        search=search.strip(),
        order=order,
    )


@router.get("/subjects/{name}", **operation("read"))
def get_subject(access: InGallery, name: Name) -> Subject:
    """A subject and its images."""
    return subjects.get(access.service, access.gallery, name)


@router.patch(
    "/subjects/{name}", **operation("write", errors.AlreadyExists, errors.ErasedMeanwhile)
)
def change_subject(request: Request, access: InGallery, name: Name, body: SubjectChange) -> Subject:
    """Change or rename a subject, or merge it into another. No model needs training again."""
    return body.apply(request, access, access.gallery, name)


@router.delete("/subjects/{name}", status_code=204, **operation("write"))
def delete_subject(access: InGallery, name: Name) -> None:
    """Erase a subject: its name, images and features, and the arrays of models that saw it."""
    erasure.delete_subject(access.service, access.gallery, name)
