"""An import's report, and its previews."""

from typing import Annotated, Any, Literal

from pydantic import Field

from facespace.service.recognition.auditing import Audit
from facespace.service.runtime.records import Record

UnnamedFolders = Annotated[
    list[str],
    Field(description="Folders of `facespace group` that were not renamed, and are left out."),
]


class PathsReading(Record):
    depth: int = Field(description="The level that names the people.")
    subjects: list[str | None] = Field(
        description="The name for each line, in order. Null for a file that would be left out."
    )
    ignored: int = Field(description="Files that are plainly no photos.")
    unplaced: int = Field(description="Photos that lie above the level that names the people.")
    unnamed_folders: UnnamedFolders
    doubt: str | None = Field(description="Why an import would refuse these files, if it would.")
    sample: list[int] = Field(
        description="The lines, from 0, of the photos whose faces an import would look at."
    )


class FileOutcome(Record):
    file: str = Field(examples=["Ada Lovelace/1.jpg"])
    subject: str | None = Field(description="Null for a known stranger.")
    outcome: Literal["enrolled", "duplicate", "refused"]
    image: str | None = Field(description="The stored image's id.")
    code: str | None = Field(
        examples=["no_face"], description="Why it was refused, as an error code."
    )
    detail: str | None


class RowWithoutPhotos(Record):
    row: int = Field(description="As a spreadsheet counts them.")
    key: str | None = Field(description="Null if it is empty, or could not be a subject's name.")


class RosterReport(Record):
    rows_without_photos: list[RowWithoutPhotos] = Field(description="These rows make no subject.")
    subjects_without_rows: list[str] = Field(description="Their photos are enrolled anyway.")


class PlannedSubject(Record):
    name: str
    is_new: bool
    photo_count: int = Field(description="Some may turn out to be duplicates, or to have no face.")
    display_name: str | None = Field(description="From the roster.")
    metadata: dict[str, Any] | None = Field(description="As it would be, if the roster has a row.")


class ImportPlan(Record):
    depth: int | None = Field(description="The level that names the people, unless `subject` does.")
    subjects: list[PlannedSubject]
    known_strangers: int = Field(description="How many known strangers an export holds.")
    refused_files: list[FileOutcome] = Field(
        description="Files that are refused before any face is read."
    )
    ignored: int = Field(description="Files that are plainly no photos.")
    unnamed_folders: UnnamedFolders
    roster: RosterReport | None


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
    roster: RosterReport | None
    audit: Audit | None = Field(
        description="What the audit finds among this import's photos, and their subjects. Null if "
        "the import failed, or the audit didn't fit in memory."
    )
    files: list[FileOutcome]
