"""A trained model as users see it."""

from datetime import datetime
from typing import Any, Self

from pydantic import Field

from facespace.service.runtime.records import Record, moment
from facespace.store.galleries import GalleryRow
from facespace.store.models import ModelRow


class Model(Record):
    version: int = Field(examples=[1])
    method: str = Field(examples=["ifface-regularized"])
    params: dict[str, Any] = Field(examples=[{"shrinkage": 4.0, "components": None}])
    dimensions: int = Field(description="The size of the learned subspace.")
    active: bool
    erased: bool = Field(
        description="It lost its arrays because data that it was trained on was deleted."
    )
    subject_count: int = Field(description="How many subjects it was trained on.")
    image_count: int
    training_seconds: float
    created_at: datetime

    @classmethod
    def of(cls, row: ModelRow, gallery: GalleryRow) -> Self:
        return cls(
            version=row.version,
            method=row.method,
            params=row.params,
            dimensions=row.dimensions,
            active=row.version == gallery.active_model,
            erased=row.erased,
            subject_count=row.subject_count,
            image_count=row.image_count,
            training_seconds=row.training_seconds,
            created_at=moment(row.created_at),
        )
