"""A trained model as users see it."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from facespace.service.runtime.records import Record
from facespace.store.galleries import GalleryRow
from facespace.store.models import ModelRow

Params = dict[str, int | float | str | None]


class Parameter(Record):
    name: str
    type: Literal["integer", "number", "string"]
    default: int | float | str | None = Field(description="Null leaves the value to the data.")
    description: str
    minimum: int | float | None
    maximum: int | float | None
    choices: list[str] | None


class MethodSummary(Record):
    method: str = Field(examples=["ifface"])
    summary: str
    params: list[Parameter]


class Model(Record):
    version: int = Field(examples=[1])
    method: str = Field(examples=["ifface-regularized"])
    params: Params = Field(examples=[{"shrinkage": 4.0, "components": None}])
    dimensions: int = Field(description="The size of the learned subspace.")
    active: bool
    erased: bool = Field(
        description="It lost its arrays because data that it was trained on was deleted."
    )
    refit_of: int | None = Field(
        examples=[None], description="For a refit, the version that a user trained."
    )
    subject_count: int = Field(description="How many subjects it was trained on.")
    image_count: int
    training_seconds: float
    created_at: datetime

    @classmethod
    def of(cls, row: ModelRow, gallery: GalleryRow) -> Self:
        return cls.from_row(row, active=row.version == gallery.active_model)
