"""The `facespace.json` of an export: what folder and file names alone can't say."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from pydantic import BaseModel, FailFast, TypeAdapter, ValidationError

from facespace.errors import InvalidRequest, Refusal
from facespace.kinds import Kind
from facespace.service.galleries.records import VisitSettings
from facespace.service.transfer.archive import ListedFile
from facespace.store.first_format import box_without_xmp
from facespace.vision import Box, Preparation

MANIFEST_NAME = "facespace.json"
_MEMORY_PER_BYTE = 40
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
    """An embedder that the user added. None for SFace and for pixels."""
    false_match_rate: float
    visit_settings: VisitSettings = VisitSettings()
    model: ExportedModel | None
    # These stop at the first fault, since each one that is reported takes over a kilobyte.
    subjects: Annotated[list[ExportedSubject], FailFast()] = []
    files: Annotated[list[ExportedFile], FailFast()]


class _AnyFormat(Manifest):
    subjects_without_images: Annotated[list[str], FailFast()] = []
    """Format 1 has these in place of `subjects`."""


def read_manifest(
    file: ListedFile,
    read_photo: Callable[[str], bytes],
    reserve: Callable[[int], AbstractContextManager[None]],
) -> Manifest:
    """Read a manifest of any format, and give it as the present format has it."""
    try:
        with reserve(_MEMORY_PER_BYTE * file.size):
            # In two steps, or each fault that is reported would hold its own copy of the document.
            manifest = _AnyFormat.model_validate(_JSON.validate_json(file.read()))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its start"
        raise InvalidRequest(
            f"{MANIFEST_NAME} can't be read at {place}: {first['msg']}. Export the gallery again, "
            "or remove that file to import the photos by their folders."
        ) from None
    if manifest.format == 1:
        _convert_format_1(manifest, read_photo)
    return manifest


def _convert_format_1(manifest: _AnyFormat, read_photo: Callable[[str], bytes]) -> None:
    """Format 1 gave subjects no ids, and its boxes are in photos that XMP may have turned."""
    names = manifest.subjects_without_images
    manifest.subjects += [ExportedSubject(id=uuid4(), name=name) for name in names]
    # Each photo is read once, however often the manifest lists it. Its last listing counts.
    for file in {PurePosixPath(each.path): each for each in manifest.files}.values():
        with suppress(Refusal):  # the import refuses that file when it gets to it
            file.box = Box(**box_without_xmp(read_photo(file.path), asdict(file.box)))
