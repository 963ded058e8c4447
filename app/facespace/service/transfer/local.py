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
from facespace.service.runtime.spaces import BUILT_IN, FeatureSpace
from facespace.service.transfer import importing, sources
from facespace.service.transfer.manifest import Manifest
from facespace.service.transfer.records import ImportResult
from facespace.store import embedders
from facespace.store.names import same_name


def import_path(
    service: Service,
    gallery_name: str,
    path: Path,
    kind: Kind | None,
    hints: sources.Hints,
    on_progress: Progress,
    embedder: str | None = None,
) -> ImportResult:
    """A gallery that is created for an export gets its settings, and its model trained again."""
    with ExitStack() as reading:
        # Before the listing, which may take long: a deletion during it must win.
        began = None
        with suppress(NotFound):
            began = galleries.find(service, gallery_name)
            reading.enter_context(under_way(service, began))
        source = reading.enter_context(sources.from_path(path, hints))
        gallery, restored = _gallery_for(service, gallery_name, kind, embedder, source.manifest)
        service.spaces.of(gallery).load()  # without the networks, refuse now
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
    service: Service, name: str, kind: Kind | None, embedder: str | None, manifest: Manifest | None
) -> tuple[GalleryRow, Manifest | None]:
    """The gallery, and the manifest if it was created from that."""
    try:
        gallery = galleries.find(service, name)
    except NotFound:
        if manifest and kind not in (None, manifest.features):
            manifest = None
        if (manifest.features if manifest else kind) != "pixels":
            space = _space_for(service, embedder, manifest)
            space.load()  # fail before an empty gallery is created
            embedder = space.embedder
        with suppress(AlreadyExists):  # another import was first
            if manifest is None:
                return galleries.create(service, name, kind or "embedding", embedder=embedder), None
            rate, preparation = manifest.false_match_rate, manifest.preparation
            made = galleries.create(
                service,
                name,
                manifest.features,
                rate,
                preparation,
                embedder,
                manifest.visit_settings,
            )
            return made, manifest
        gallery = galleries.find(service, name)
    if kind not in (None, gallery.kind):
        raise InvalidRequest(
            f"The gallery exists and has `{gallery.kind}` features. Leave out --features, or "
            "name a new gallery."
        )
    if embedder is not None and not same_name(gallery.embedder, embedder):
        raise InvalidRequest(
            "The gallery exists and doesn't have that embedder. Leave out --embedder, or switch "
            "it first with `facespace embedders switch`."
        )
    return gallery, None


def _space_for(service: Service, embedder: str | None, manifest: Manifest | None) -> FeatureSpace:
    """The one asked for, or else the export's. An export's network is known by its hash."""
    exported = manifest.embedder if manifest else None
    with service.read() as connection:
        if embedder is None and exported:
            names = [e.name for e in embedders.every(connection) if e.sha256 == exported.sha256]
            if not names:
                raise InvalidRequest(
                    f"The export's gallery used the embedder {exported.name}, whose file has the "
                    f"SHA-256 {exported.sha256}. Add it with `facespace embedders add`, or choose "
                    f"another with --embedder, such as {BUILT_IN}."
                )
            embedder = exported.name if exported.name in names else names[0]
        return service.spaces.named(BUILT_IN if embedder is None else embedder, connection)
