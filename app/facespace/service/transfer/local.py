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
from facespace.service.runtime.names import checked_name
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import BUILT_IN, FeatureSpace
from facespace.service.transfer import importing, previews, sources
from facespace.service.transfer.checks import check
from facespace.service.transfer.manifest import Manifest
from facespace.service.transfer.records import ImportPlan, ImportResult
from facespace.store import embedders
from facespace.store.names import same_name
from facespace.vision import Preparation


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
        source = reading.enter_context(sources.from_path(path, hints, service.memory))
        space = _space_for(service, began, kind, embedder, source.manifest)
        check(service, began, space, source)
        gallery, restored = began, None
        if gallery is None:
            settings = _settings(source.manifest, kind)
            gallery, restored = _create(service, gallery_name, space, embedder, settings)
        job, unread = importing.register(service, gallery, source)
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


def plan_path(
    service: Service,
    gallery_name: str,
    path: Path,
    kind: Kind | None,
    hints: sources.Hints,
    embedder: str | None = None,
) -> ImportPlan:
    """A dry run, which refuses whatever the import would."""
    gallery = None
    with suppress(NotFound):
        gallery = galleries.find(service, checked_name(gallery_name, "gallery's name"))
    with sources.from_path(path, hints, service.memory) as source:
        check(
            service, gallery, _space_for(service, gallery, kind, embedder, source.manifest), source
        )
        return previews.plan(service, gallery, source)


def _space_for(
    service: Service,
    gallery: GalleryRow | None,
    kind: Kind | None,
    embedder: str | None,
    manifest: Manifest | None,
) -> FeatureSpace:
    """The one that the photos will be read in. `gallery` is None if it is yet to be created."""
    if gallery:
        _require_options_fit(gallery, kind, embedder)
        return service.spaces.of(gallery)
    settings = _settings(manifest, kind)
    if (settings.features if settings else kind) == "pixels":
        return service.spaces.pixels((settings and settings.preparation) or Preparation())
    return _embedder_for(service, embedder, settings)


def _settings(manifest: Manifest | None, kind: Kind | None) -> Manifest | None:
    """An export's settings are of no use for another kind of features."""
    return manifest if manifest and kind in (None, manifest.features) else None


def _create(
    service: Service,
    name: str,
    space: FeatureSpace,
    embedder: str | None,
    settings: Manifest | None,
) -> tuple[GalleryRow, Manifest | None]:
    """The gallery, and the export's settings if it was created with those."""
    chosen = space.embedder or embedder
    with suppress(AlreadyExists):  # another import was first
        if settings is None:
            return galleries.create(service, name, space.kind, embedder=chosen), None
        rate, preparation = settings.false_match_rate, settings.preparation
        visits = settings.visit_settings
        return galleries.create(
            service, name, space.kind, rate, preparation, chosen, visits
        ), settings
    gallery = galleries.find(service, name)
    _require_options_fit(gallery, space.kind, embedder)
    return gallery, None


def _require_options_fit(gallery: GalleryRow, kind: Kind | None, embedder: str | None) -> None:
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


def _embedder_for(
    service: Service, embedder: str | None, manifest: Manifest | None
) -> FeatureSpace:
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
