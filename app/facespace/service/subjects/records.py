"""Subjects, their images and known strangers as users see them."""

from datetime import datetime
from typing import Any, Self

from pydantic import Field

from facespace.service.runtime.records import EXAMPLE_ID, Record
from facespace.store.galleries import GalleryRow
from facespace.store.images import ImageRow
from facespace.store.subjects import SubjectRow
from facespace.vision import Box, Quality


class Image(Record):
    id: str = Field(examples=[EXAMPLE_ID])
    filename: str = Field(examples=["ada-1.jpg"])
    box: Box
    quality: Quality
    duplicate: bool = Field(
        description="These bytes were already stored for this subject, so nothing was added."
    )
    usable: bool = Field(
        description="False if a later release no longer finds the face. The image is kept, but "
        "not matched."
    )
    created_at: datetime

    @classmethod
    def of(cls, row: ImageRow, *, duplicate: bool = False, **more: Any) -> Self:
        return cls.from_row(row, id=row.uuid, duplicate=duplicate, **more)


class KnownStranger(Image):
    label: str | None = Field(examples=["courier"])


class SubjectImage(Image):
    subject: str = Field(examples=["Ada Lovelace"])


class StoredCopy(Image):
    subject_id: str | None = Field(description="Null for a known stranger's.")


class MovedImage(SubjectImage):
    subject_id: str = Field(examples=[EXAMPLE_ID])


class Enrollment(Record):
    subject: str = Field(
        examples=["Ada Lovelace"], description="The name in the spelling that it was first given."
    )
    subject_id: str = Field(examples=[EXAMPLE_ID])
    images: list[Image]


class Evidence(Record):
    """Why an enrollment is questioned. What doesn't apply is null."""

    filename: str | None = None
    position: int | None = Field(default=None, description="Of the file among those sent, from 0.")
    own_score: float | None = Field(default=None, description="Against the subject's other photos.")
    own_image: str | None = Field(
        default=None, description="The most alike of those that are stored."
    )
    other_subject: str | None = Field(default=None, description="Whom it looks like.")
    other_subject_id: str | None = None
    other_display_name: str | None = None
    other_is_stranger: bool = Field(
        default=False, description="It looks like a known stranger instead."
    )
    other_label: str | None = Field(default=None, description="That known stranger's.")
    other_score: float | None = None
    other_image: str | None = Field(
        default=None, description="The most alike of that person's images."
    )


class SubjectSummary(Record):
    id: str = Field(examples=[EXAMPLE_ID], description="Survives a rename and an export.")
    gallery: str = Field(examples=["club"])
    name: str = Field(examples=["Ada Lovelace"], description="Unique in the gallery.")
    display_name: str | None = Field(examples=["Ada"], description="Need not be unique.")
    metadata: dict[str, Any] = Field(examples=[{"team": "Red"}])
    image_count: int
    first_image: str | None = Field(
        examples=[EXAMPLE_ID], description="The id of its first image, for a thumbnail."
    )
    created_at: datetime

    @classmethod
    def of(cls, row: SubjectRow, gallery: GalleryRow, **more: Any) -> Self:
        metadata = row.metadata or {}
        return cls.from_row(row, id=row.uuid, gallery=gallery.name, metadata=metadata, **more)


class Subject(SubjectSummary):
    images: list[Image]
