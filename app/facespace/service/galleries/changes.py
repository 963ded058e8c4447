"""One atomic change to a gallery, with all that must follow from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sqlalchemy import Connection

from facespace import vision
from facespace.errors import NotFound
from facespace.service.runtime.erasing import Steps, carry_out
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import FeatureSpace
from facespace.store import change_log, galleries, jobs, models, subjects
from facespace.store.change_log import Event
from facespace.store.galleries import GalleryRow, ModelState

Found = TypeVar("Found")

# A model is outgrown when more than a tenth of the subjects were enrolled after its training.
_OUTGROWN_DIVISOR = 10
REFIT_JOB = "refit"
RECOMPUTE_JOB = "recompute"


@dataclass
class Change:
    service: Service
    connection: Connection
    gallery: GalleryRow
    refit_if_due: bool = True

    @property
    def revision(self) -> int:
        return self.gallery.revision

    def set(self, **values: Any) -> None:
        """Change the gallery's own row, which is written once, at the end."""
        self.gallery = replace(self.gallery, **values)

    def log(self, event: Event, subject_ids: Sequence[int | None] = (None,), **facts: int) -> None:
        """Tell every process, and all work that is under way, what has left the gallery."""
        change_log.add(self.connection, self.gallery.id, self.revision, event, subject_ids, **facts)

    def count(self, *, subjects: int = 0, images: int = 0, strangers: int = 0) -> None:
        self.set(
            subject_count=self.gallery.subject_count + subjects,
            image_count=self.gallery.image_count + images,
            stranger_count=self.gallery.stranger_count + strangers,
        )


def existing(gallery: GalleryRow | None) -> GalleryRow:
    if gallery is None:
        raise NotFound("The gallery has been deleted.")
    return gallery


@contextmanager
def changing(service: Service, gallery_id: int, *, alone: bool = False) -> Iterator[Change]:
    """Lock the gallery, raise its revision, and keep its model in step with what was done."""
    with service.write(alone=alone, gallery_id=gallery_id) as connection:
        before = existing(galleries.lock_and_raise_revision(connection, gallery_id))
        change = Change(service, connection, before)
        change_log.add_stamp(connection, gallery_id, before.revision - 1, before.stamp)
        change.set(stamp=galleries.new_stamp())
        yield change
        change.set(model_state=_model_state(change))
        galleries.save(connection, before, change.gallery)
        queued = change.refit_if_due and _queue_refit(change)
    if queued:
        service.announce_job()


def erase(
    service: Service,
    gallery_id: int,
    find: Callable[[Change], Found],
    delete: Callable[[Change, Found], Steps],
) -> Found:
    """Delete what `find` finds, also on a full disk, and return it once its bytes are gone."""
    at_first: list[Found] = []

    def deletion(change: Change) -> Steps:
        found = find(change)
        at_first[:] = at_first or [found]  # later pieces find only what is left
        change.refit_if_due = False  # a new model would take the room that is being made
        yield from delete(change, found)
        change.refit_if_due = True

    carry_out(service, lambda: changing(service, gallery_id), deletion)
    service.scrub()
    return at_first[0]


def is_moving(gallery: GalleryRow) -> bool:
    """Whether this release has another feature space to fill in for the gallery."""
    theirs, ours = gallery.pipeline_version, vision.PIPELINE_VERSIONS[gallery.kind]
    return theirs < ours or (theirs == ours and gallery.next_embedder is not None)


def stays_comparable(gallery: GalleryRow, space: FeatureSpace) -> bool:
    """Whether the gallery's features and models hold in that space too."""
    versions = gallery.kind, gallery.pipeline_version, space.version
    return gallery.embedder == space.embedder and versions in vision.COMPARABLE_VERSIONS


def flip(change: Change, space: FeatureSpace) -> None:
    """Answer in that space from now on. Every image must have its features there."""
    if not stays_comparable(change.gallery, space):
        # Its models were trained in the old space. The active one is refitted in the new.
        parts = models.parts_since(change.connection, change.gallery.id, 0)
        models.erase_parts(change.connection, parts)
    change.set(
        space=space.key, embedder=space.embedder, next_embedder=None, pipeline_version=space.version
    )


def _model_state(change: Change) -> ModelState | None:
    connection, gallery = change.connection, change.gallery
    model = gallery.chosen_model and models.get(connection, gallery.id, gallery.chosen_model)
    if not model:
        return None
    if model.erased:
        return "erased"
    allowed = gallery.subject_count // _OUTGROWN_DIVISOR
    outgrown = subjects.more_enrolled_since(connection, gallery.id, model.revision, than=allowed)
    return "outgrown" if outgrown else "serving"


def _queue_refit(change: Change) -> bool:
    gallery = change.gallery
    # A refit that is under way looks at the gallery again before it ends, so one is enough.
    if not gallery.needs_refit or jobs.unfinished(change.connection, gallery.id, REFIT_JOB):
        return False
    jobs.add(change.connection, gallery.id, REFIT_JOB, {})
    return True
