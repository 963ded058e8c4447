"""An import's report, and its previews."""

from typing import Annotated, Literal

from pydantic import Field

from facespace.service.runtime.records import Record

UnnamedFolders = Annotated[
    list[str],
    Field(description="Folders of `facespace group` that were not renamed, and are left out."),
]


class PathsReading(Record):
    depth: int = Field(description="The level that names the people.")
    subjects: list[str | None] = Field(
        description="One for each line, in order. Null for a file that would be left out."
    )
    unnamed_folders: UnnamedFolders
    doubt: str | None = Field(description="Why an import would refuse these names, if it would.")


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
    unnamed_folders: UnnamedFolders
    files: list[FileOutcome]
