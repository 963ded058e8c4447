"""An embedder as users see it."""

from datetime import datetime
from typing import Self

from pydantic import Field

from facespace import vision
from facespace.service.runtime.records import Record
from facespace.service.runtime.spaces import BUILT_IN, SFACE, scaling_of
from facespace.store.embedders import EmbedderRow


class EmbedderSummary(Record):
    name: str = Field(examples=[BUILT_IN])
    size: int = Field(examples=[128], description="How many numbers an embedding has.")
    sha256: str = Field(description="Of the network's file.")
    scaling: vision.Scaling
    people: int = Field(description="How many people its population was fitted on.")
    created_at: datetime | None = Field(description="Null for the built-in one.")

    @classmethod
    def of(cls, row: EmbedderRow) -> Self:
        return cls.from_row(row, scaling=scaling_of(row), people=row.population["people"])

    @classmethod
    def built_in(cls) -> Self:
        return cls(
            name=BUILT_IN,
            size=vision.SFace.size,
            sha256=vision.SFACE_FILE.sha256,
            scaling=vision.SFACE_SCALING,
            people=SFACE.population.people,
            created_at=None,
        )


class Rates(Record):
    """Shares of the photos that were searched for."""

    members_named: float
    members_misnamed: float
    strangers_named: float


class Trial(Record):
    """Searches in galleries of people whom the population in use had not been fitted on."""

    false_match_rate: float
    gallery_size: int
    member_photos: int
    stranger_photos: int
    rates: Rates
    sface: Rates | None = Field(description="In the same searches. Null without SFace's file.")


class AddedEmbedder(EmbedderSummary):
    photos: int
    failed_to_enroll: int
    trial: Trial
    advice: str | None = Field(description="Set if the network would do better scaled otherwise.")
