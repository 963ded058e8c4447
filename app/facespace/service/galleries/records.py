"""A gallery as users see it."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from facespace.kinds import Kind
from facespace.service.runtime.records import Record
from facespace.service.text.names import printable
from facespace.store.galleries import GalleryRow
from facespace.vision import Preparation

MAX_KEEP_DAYS = 3650


class VisitSettings(BaseModel):
    """What a gallery demands of those who come before a camera, and what it keeps of them."""

    model_config = ConfigDict(from_attributes=True, allow_inf_nan=False)

    require_live: bool = Field(
        default=False,
        description="A face that is not live gets no name, though a print or a screen that fills "
        "the frame often passes. Enrollment is not checked.",
    )
    keep_visits_days: float = Field(
        default=0,
        ge=0,
        le=MAX_KEEP_DAYS,
        description="How long visits are logged. 0 logs none. Lowering it erases the older ones.",
    )
    keep_pictures_days: float = Field(
        default=0,
        ge=0,
        le=MAX_KEEP_DAYS,
        description="How long the best face of a named visit is kept, and no longer than the visit "
        "is logged. 0 keeps none. Lowering it erases the older ones.",
    )
    keep_unknown_days: float = Field(
        default=0,
        ge=0,
        le=MAX_KEEP_DAYS,
        description="How long the best face of a nameless visit is kept. 0 keeps none. Lowering "
        "it erases the older ones.",
    )
    kiosk_notice: str | None = Field(
        default=None,
        max_length=500,
        examples=[None],
        description="How `/kiosk` says that faces are being recognised. Null for its own words.",
    )

    @field_validator("kiosk_notice")
    @classmethod
    def _as_plain_lines(cls, text: str | None) -> str | None:
        lines = (" ".join(line.split()) for line in (text or "").splitlines())
        return "\n".join(printable(line) for line in lines if line) or None

    def given(self) -> dict[str, Any]:
        """The settings that were given, and not left at their defaults."""
        return self.model_dump(include=set(VisitSettings.model_fields), exclude_unset=True)


class Gallery(Record, VisitSettings):
    name: str = Field(examples=["club"])
    features: Kind
    preparation: Preparation | None = Field(description="Null for `embedding`.")
    embedder: str | None = Field(
        examples=["sface"], description="The network whose features answer. Null for `pixels`."
    )
    next_embedder: str | None = Field(
        examples=[None],
        description="The embedder that it is switching to. Its `recompute` job shows the progress.",
    )
    false_match_rate: float = Field(
        examples=[0.003],
        description="The target for the share of strangers who are given a name. 1 is a closed "
        "set.",
    )
    subject_count: int
    image_count: int
    stranger_count: int = Field(
        description="Known strangers. Their images are not in `image_count`."
    )
    active_model: int | None = Field(
        description="The active model's version. Null before any training, and while it is erased."
    )
    needs_refit: bool = Field(
        description="The model is outgrown or erased, so the untrained matcher answers until a "
        "refit succeeds."
    )
    created_at: datetime

    @classmethod
    def of(cls, row: GalleryRow) -> Self:
        return cls.from_row(row, features=row.kind)
