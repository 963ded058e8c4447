"""Subjects."""

from typing import Annotated, Literal

from fastapi import Path, Query
from pydantic import Field

from facespace import errors
from facespace.api.access import InGallery, gallery_router
from facespace.api.openapi import operation
from facespace.api.parameters import DEFAULT_LIMIT, Body, Limit, Offset
from facespace.service import erasure, subjects
from facespace.service.runtime.names import MAX_NAME_LENGTH, printable
from facespace.service.runtime.records import Page
from facespace.service.subjects.records import Subject, SubjectSummary

router = gallery_router("subjects")

Name = Annotated[
    str, Path(description="The subject's name, in any case.", examples=["Ada Lovelace"])
]
Search = Annotated[
    str, Query(max_length=MAX_NAME_LENGTH, description="Only names that hold this, in any case.")
]
Order = Annotated[Literal["enrolled", "name"], Query(description="Oldest first, or by name.")]


class Renaming(Body):
    name: str = Field(examples=["Ada King"])
    merge: bool = Field(
        False, description="If another subject has that name, give it this one's images."
    )


@router.get("/subjects", **operation("write"))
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
        search=printable(search.strip()),
        by_name=order == "name",
    )


@router.get("/subjects/{name}", **operation("write"))
def get_subject(access: InGallery, name: Name) -> Subject:
    """A subject and its images."""
    return subjects.get(access.service, access.gallery, name)


@router.patch(
    "/subjects/{name}", **operation("write", errors.AlreadyExists, errors.ErasedMeanwhile)
)
def rename_subject(access: InGallery, name: Name, body: Renaming) -> Subject:
    """Rename a subject, or merge it into another. No model needs training again."""
    return subjects.rename(access.service, access.gallery, name, body.name, merge=body.merge)


@router.delete("/subjects/{name}", status_code=204, **operation("write"))
def delete_subject(access: InGallery, name: Name) -> None:
    """Erase a subject: its name, images and features, and the arrays of models that saw it."""
    erasure.delete_subject(access.service, access.gallery, name)
