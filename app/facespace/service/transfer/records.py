"""An import's report."""

from typing import Literal

from pydantic import Field

from facespace.service.runtime.records import Record


class FileOutcome(Record):
    file: str = Field(examples=["Ada Lovelace/1.jpg"])
    subject: str | None = Field(description="Null for a known stranger.")
    outcome: Literal["enrolled", "duplicate", "refused"]
    image: str | None = Field(description="The stored image's id.")
    code: str | None = Field(
        examples=["no_face"], description="Why it was refused, as an error code."
    )
    detail: str | None


class ImportResult(Record):
    enrolled: int
    duplicate: int
    refused: int
    ignored: int = Field(
        description="Files that are plainly no photos, such as `Thumbs.db`. They are not listed."
    )
    erased: int = Field(
        description="Files whose image or subject has been deleted since. They are no longer "
        "listed."
    )
    files: list[FileOutcome]
