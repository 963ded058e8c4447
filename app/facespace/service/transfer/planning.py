"""An import's second step: say whose each file is, and refuse what looks misread.

Every way to import plans by this code, and nothing here stores anything.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.threshold import EmbeddingComparator, Population
from facespace.errors import InvalidRequest, Refusal
from facespace.service.features.enrollable import enrollable_face
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.service.text.names import MAX_NAME_LENGTH, checked_name, checked_text, printable
from facespace.service.transfer.doubts import doubt_about_names, why_nobody
from facespace.service.transfer.face_doubts import doubt_about_faces
from facespace.service.transfer.folders import is_ignored
from facespace.service.transfer.layout import Layout, read_layout
from facespace.service.transfer.rosters.applying import match_in_gallery
from facespace.service.transfer.rosters.matching import Matches, rows_by_name
from facespace.service.transfer.sources import Contents, read_file
from facespace.store.galleries import GalleryRow
from facespace.store.names import fold

_MAX_PATH_LENGTH = 1000
_ESCAPING = InvalidRequest("The path leads out of the archive. Zip the folder itself.")
_UNPLACED = InvalidRequest(
    "The file lies above the level that names the people. Move it into a person's folder."
)


@dataclass(frozen=True, slots=True)
class PlannedFile:
    path: PurePosixPath
    filename: str
    name: str | None = None
    """The subject's name as it would be stored, or a known stranger's label."""
    known_stranger: bool = False
    box: vision.Box | None = None
    refusal: Refusal | None = None
    """Why the file is refused without being read."""

    @property
    def shown_path(self) -> str:
        return printable(str(self.path)[-_MAX_PATH_LENGTH:])


@dataclass(frozen=True)
class Plan:
    contents: Contents
    layout: Layout
    files: list[PlannedFile]
    ignored: int

    @property
    def is_settled(self) -> bool:
        """Whether an option or a dry run has settled which subject each photo belongs to."""
        hints = self.contents.hints
        return hints.subject is not None or hints.depth is not None or hints.is_checked

    def photo_counts(self) -> dict[str, int]:
        """The number of photos of each subject, under the first spelling of their name."""
        spellings: dict[str, str] = {}
        return Counter(
            spellings.setdefault(fold(file.name), file.name)
            for file in self.files
            if file.name and not (file.known_stranger or file.refusal)
        )

    def match_roster(self, connection: Connection, gallery: GalleryRow | None) -> Matches | None:
        roster = self.contents.roster
        if roster is None:
            return None
        return match_in_gallery(connection, gallery, roster, self.photo_counts())


def checked_plan(
    service: Service, gallery: GalleryRow | None, space: FeatureSpace, contents: Contents
) -> Plan:
    """Plan an import, or refuse it as a whole. `gallery` is None if it is yet to be made."""
    plan = draft_plan(contents)
    if doubt := doubt_about(service, plan, space):
        raise InvalidRequest(doubt)
    space.load()  # without the networks, refuse now
    with service.read() as connection:
        plan.match_roster(connection, gallery)
    return plan


def draft_plan(contents: Contents) -> Plan:
    """Name each file by the manifest, the options and the paths. No photo is read."""
    with contents.reserved():
        listed = contents.manifest.files if contents.manifest else []
        exported = {
            path: PlannedFile(path, each.filename, each.name, each.known_stranger, each.box)
            for each in listed
            if (path := PurePosixPath(each.path)) in contents.files
        }
        others = [path for path in contents.files if path not in exported]
        escaping = [path for path in others if ".." in path.parts]
        photos = [path for path in others if not is_ignored(path)]
        layout = _layout(contents, photos)
        files = [
            *map(_with_checked_name, exported.values()),
            *(PlannedFile(path, path.name, refusal=_ESCAPING) for path in escaping),
            *(_with_checked_name(PlannedFile(p, p.name, name)) for p, name in layout.names.items()),
            *(PlannedFile(path, path.name, refusal=_UNPLACED) for path in layout.unplaced),
            *(PlannedFile(p, p.name, refusal=why) for p, why in contents.unreadable.items()),
        ]
        return Plan(contents, layout, files, ignored=len(others) - len(photos) - len(escaping))


def _layout(contents: Contents, photos: list[PurePosixPath]) -> Layout:
    subject, depth = contents.hints.subject, contents.hints.depth
    if contents.names is not None:
        return Layout(0, contents.names, [], [])
    if subject is None:
        # Photos that were added to an unpacked export are read at the level of its own folders.
        return read_layout(photos, contents.manifest_depth if depth is None else depth)
    if contents.manifest:
        raise InvalidRequest("An export says whose its photos are. Leave out `subject`.")
    if depth is not None:
        raise InvalidRequest("Give `subject` or `depth`, not both.")
    return Layout(0, dict.fromkeys(photos, checked_name(subject, "subject's name")), [], [])


def _with_checked_name(file: PlannedFile) -> PlannedFile:
    if file.known_stranger and not file.name:
        return replace(file, name=None)
    try:
        if file.known_stranger:
            return replace(file, name=checked_text(file.name or "", "label"))
        return replace(file, name=checked_name(file.name or "", "subject's name"))
    except InvalidRequest as refusal:
        name = file.name and printable(file.name[:MAX_NAME_LENGTH])
        return replace(file, name=name, refusal=refusal.with_traceback(None))


def doubt_about(service: Service, plan: Plan, space: FeatureSpace | None) -> str | None:
    """Why the import should be refused, if it should. Without a space, only names are judged."""
    layout, roster = plan.layout, plan.contents.roster
    if plan.contents.names is not None:
        return None
    if not (layout.names or plan.contents.manifest or len(plan.files) > len(layout.unplaced)):
        return why_nobody(layout)
    if plan.is_settled:
        return None
    listed = rows_by_name(roster, set(layout.names.values())) if roster else {}
    if doubt := doubt_about_names(layout, listed):
        return doubt
    if space and (population := population_of(space)):
        return doubt_about_faces(layout, partial(_embed, service, space.load(), plan), population)
    return None


def population_of(space: FeatureSpace) -> Population | None:
    """Pixels have no population, and can't tell plainly whether two photos show one person."""
    comparator = space.comparator
    return comparator.population if isinstance(comparator, EmbeddingComparator) else None


def _embed(
    service: Service, extractor: vision.Extractor, plan: Plan, path: PurePosixPath
) -> Floats | None:
    with suppress(Refusal):
        content = read_file(service.memory, plan.contents.files[path])
        with vision.patiently():
            face = enrollable_face(extractor, content)
        return face.features * (face.length or 1)
    return None
