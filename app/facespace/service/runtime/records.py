"""What the use cases answer with. The HTTP API and the commands' JSON give these as they are."""

from datetime import UTC, datetime
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")

EXAMPLE_ID = "0b9c1c0e-5d0a-4c59-9a43-7f6d6f1f3a52"


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Record(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Page(Record, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages.")


class Box(Record):
    """Where a face is, in pixels of the upright, full-size image."""

    x: int = Field(examples=[254])
    y: int = Field(examples=[131])
    width: int = Field(examples=[160])
    height: int = Field(examples=[212])


class Quality(Record):
    face_size: int = Field(examples=[160], description="The face's size in pixels.")
    sharpness: float = Field(description="Larger is sharper.")
    yaw: float = Field(description="A rough angle, in degrees, of the turn to the side.")
    pitch: float = Field(description="A rough angle of the nod.")
    roll: float = Field(description="The angle of the tilt.")


class Preparation(Record):
    """How a `pixels` gallery turns an image into features."""

    model_config = ConfigDict(extra="forbid")

    width: int = Field(92, ge=4, le=512)
    height: int = Field(112, ge=4, le=512)
    equalize: bool = Field(False, description="Equalise the histogram.")
    align: bool = Field(
        False,
        description="Find the face and align it, in place of taking the whole image. Needs the "
        "networks.",
    )
