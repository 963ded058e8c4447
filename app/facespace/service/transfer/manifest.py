"""The `facespace.json` of an export: what folder and file names alone can't say."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, FailFast, Field, TypeAdapter, ValidationError

from facespace.errors import InvalidRequest
from facespace.kinds import Kind
from facespace.service.galleries.records import VisitSettings
from facespace.vision import Box, Preparation

MANIFEST_NAME = "facespace.json"
_JSON: TypeAdapter[Any] = TypeAdapter(Any)


class ExportedFile(BaseModel):
    path: str
    filename: str
    name: str | None
    known_stranger: bool
    box: Box


class ExportedSubject(BaseModel):
    id: UUID
    name: str
    display_name: str | None = None
    metadata: dict[str, Any] | None = None


class ExportedModel(BaseModel):
    method: str
    params: dict[str, Any]


class ExportedEmbedder(BaseModel):
    name: str
    sha256: str


class Manifest(BaseModel):
    format: Literal[1, 2]
    features: Kind
    preparation: Preparation | None
    embedder: ExportedEmbedder | None = None
    """One that the user added. None for SFace and for pixels."""
    false_match_rate: float
    visit_settings: VisitSettings = VisitSettings()
    model: ExportedModel | None
    # These stop at the first fault, since each one that is reported takes over a kilobyte.
    subjects: Annotated[list[ExportedSubject], FailFast()] = []
    subjects_without_images: Annotated[list[str], FailFast(), Field(exclude=True)] = []
    """Format 1 has these in place of `subjects`."""
    files: Annotated[list[ExportedFile], FailFast()]


def parse_manifest(data: bytes) -> Manifest:
    try:
        # In two steps, or each fault that is reported would hold its own copy of the document.
        return Manifest.model_validate(_JSON.validate_json(data))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its start"
        raise InvalidRequest(
            f"{MANIFEST_NAME} can't be read at {place}: {first['msg']}. Export the gallery again, "
            "or remove that file to import the photos by their folders."
        ) from None
