"""A plan as its user sees it, in a dry run or for a list of paths. Nothing is stored."""

from collections.abc import Sequence
from dataclasses import replace

from facespace import vision
from facespace.errors import InvalidRequest, Refusal
from facespace.service.runtime.service import Service
from facespace.service.transfer import planning, sources
from facespace.service.transfer.archive import ListedFile
from facespace.service.transfer.face_doubts import sampled_photos
from facespace.service.transfer.planning import Plan, PlannedFile
from facespace.service.transfer.records import FileOutcome, ImportPlan, PathsReading, PlannedSubject
from facespace.store import subjects
from facespace.store.galleries import GalleryRow

_MEMORY_PER_PATH = 2**10
_MEMORY_PER_BYTE = 16
_NOT_SENT = ListedFile(0, bytes)


def dry_run(service: Service, gallery: GalleryRow | None, plan: Plan) -> ImportPlan:
    """List whom the plan would enroll. `gallery` is None if the import would create it."""
    manifest = plan.contents.manifest
    files = [_refused_if_no_photo(service, plan, file) for file in plan.files]
    counts = replace(plan, files=files).photo_counts()
    with service.read() as connection:
        matches = plan.match_roster(connection, gallery)
        details = matches.details if matches else {}
        exported = [each.name for each in manifest.subjects] if manifest else []
        planned = [
            PlannedSubject(
                name=name,
                is_new=not (gallery and subjects.named(connection, gallery.id, name)),
                photo_count=counts.get(name, 0),
                display_name=details.get(name, {}).get("display_name"),
                metadata=details.get(name, {}).get("metadata"),
            )
            for name in dict.fromkeys([*counts, *exported, *details])
        ]
    return ImportPlan(
        depth=plan.layout.depth or None,
        subjects=planned,
        known_strangers=sum(file.known_stranger for file in files),
        refused_files=[_outcome(file, file.refusal) for file in files if file.refusal],
        ignored=plan.ignored,
        unnamed_folders=plan.layout.unnamed_folders,
        roster=matches.report if matches else None,
    )


def _refused_if_no_photo(service: Service, plan: Plan, file: PlannedFile) -> PlannedFile:
    """A loose script or RAW file must not be listed as a person."""
    if file.name == file.path.name:  # it has no image's extension
        try:
            content = sources.read_file(service.memory, plan.contents.files[file.path])
            vision.media_type(content)
            vision.refuse_raw(content)
        except Refusal as refusal:
            # Without its traceback, which would keep the file's bytes alive.
            return replace(file, refusal=type(refusal)(refusal.detail))
    return file


def _outcome(file: PlannedFile, refusal: Refusal) -> FileOutcome:
    why = {"code": refusal.code, "detail": refusal.detail}
    return FileOutcome(file=file.shown_path, subject=None, outcome="refused", image=None, **why)


def read_paths(
    service: Service,
    gallery: GalleryRow,
    listing: bytes,
    depth: int | None,
    photos: Sequence[ListedFile],
) -> PathsReading:
    """The plan for a client that holds the files. `photos` is empty, or else its `sample`."""
    space = service.spaces.of(gallery)
    needed = _MEMORY_PER_PATH * listing.count(b"\n") + _MEMORY_PER_BYTE * len(listing)
    with service.memory.reserve(needed, "This list of paths"):
        paths = sources.paths_in(listing)
        files = dict.fromkeys(paths, _NOT_SENT)
        plan = planning.draft_plan(sources.Contents(files, sources.Hints(depth=depth)))
        is_judged = planning.population_of(space) and not plan.is_settled
        wanted = sampled_photos(plan.layout) if is_judged else set()
    sample = {path: line for line, path in enumerate(paths) if path in wanted}
    if photos and len(photos) != len(sample):
        raise InvalidRequest(f"Send the {len(sample)} photos that `sample` lists, in its order.")
    plan.contents.files.update(zip(sample, photos, strict=False))
    doubt = planning.doubt_about(service, plan, space if photos else None)
    return PathsReading(
        depth=plan.layout.depth,
        subjects=[plan.layout.names.get(path) for path in paths],
        ignored=plan.ignored,
        unplaced=len(plan.layout.unplaced),
        unnamed_folders=plan.layout.unnamed_folders,
        doubt=doubt,
        sample=[] if doubt and not photos else list(sample.values()),
    )
