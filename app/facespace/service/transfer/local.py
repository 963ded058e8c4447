"""Import a folder or a zip file that lies on this machine."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from facespace.errors import AlreadyExists, CannotTrain, InvalidRequest, NotFound
from facespace.kinds import Kind
from facespace.service import galleries
from facespace.service.galleries import GalleryRow
from facespace.service.galleries.deletions import under_way
from facespace.service.jobs.lease import Progress
from facespace.service.jobs.performing import perform_here, result_of
from facespace.service.models import training
from facespace.service.models.training import perform_due_refit
from facespace.service.runtime.service import Service
from facespace.service.transfer import importing, sources
from facespace.service.transfer.manifest import Manifest
from facespace.service.transfer.records import ImportResult


def import_path(
    service: Service,
    gallery_name: str,
    path: Path,
    kind: Kind | None,
    hints: sources.Hints,
    on_progress: Progress,
) -> ImportResult:
    """A gallery that is created for an export gets its settings, and its model trained again."""
    with ExitStack() as reading:
        # Before the listing, which may take long: a deletion during it must win.
        began = None
        with suppress(NotFound):
            began = galleries.find(service, gallery_name)
            reading.enter_context(under_way(service, began))
        source = reading.enter_context(sources.from_path(path, hints))
        gallery, restored = _gallery_for(service, gallery_name, kind, source.manifest)
        job, unread = importing.register(service, began or gallery, source)
        from_disk = replace(importing.IMPORT, run=partial(importing.run_local, unread))
        perform_here(service, from_disk, job, on_progress)
    outcome = result_of(service, importing.IMPORT, job)
    if restored and restored.model:
        gallery = galleries.find(service, gallery_name)
        with suppress(CannotTrain):  # the gallery still works without a model
            model = restored.model
            job = training.start(service, gallery, model.method, model.params)
            perform_here(service, training.TRAIN, job)
    perform_due_refit(service, gallery.id)
    return outcome


def _gallery_for(
    service: Service, name: str, kind: Kind | None, manifest: Manifest | None
) -> tuple[GalleryRow, Manifest | None]:
    """The gallery, and the manifest if it was created from that."""
    try:
        gallery = galleries.find(service, name)
    except NotFound:
        if manifest and kind not in (None, manifest.features):
            manifest = None
        if (manifest.features if manifest else kind) != "pixels":
            service.extractors.embedding()  # fail before an empty gallery is created
        with suppress(AlreadyExists):  # another import was first
            if manifest is None:
                return galleries.create(service, name, kind or "embedding"), None
            rate, preparation = manifest.false_match_rate, manifest.preparation
            return galleries.create(service, name, manifest.features, rate, preparation), manifest
        gallery = galleries.find(service, name)
    if kind not in (None, gallery.kind):
        raise InvalidRequest(
            f"The gallery exists and has `{gallery.kind}` features. Leave out --features, or "
            "name a new gallery."
        )
    return gallery, None
