"""What the use cases answer with. The HTTP API and the commands' JSON give these as they are."""

from datetime import UTC, datetime
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")

EXAMPLE_ID = "0b9c1c0e-5d0a-4c59-9a43-7f6d6f1f3a52"


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Record(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        json_schema_serialization_defaults_required=True,  # an answer always has every field
    )

    @classmethod
    def from_row(cls, row: object, **values: Any) -> Self:
        """Each field that `values` leaves out is the row's attribute of the same name."""
        same = {name: getattr(row, name) for name in cls.model_fields if name not in values}
        return cls(**same, **values)


class Page(Record, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages.")
