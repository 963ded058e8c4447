"""Import a folder or a zip file that lies on this machine, into a gallery that may not exist."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from facespace.errors import AlreadyExists, CannotTrain, InvalidRequest, NotFound
from facespace.kinds import Kind
from facespace.service import galleries
from facespace.service.galleries import GalleryRow
from facespace.service.galleries.deletions import under_way
from facespace.service.jobs.lease import Progress
from facespace.service.jobs.performing import perform_here
from facespace.service.models import training
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import BUILT_IN, FeatureSpace
from facespace.service.text.names import checked_name
from facespace.service.transfer import importing, previews
from facespace.service.transfer.manifest import Manifest
from facespace.service.transfer.planning import Plan, checked_plan
from facespace.service.transfer.records import ImportPlan, ImportResult
from facespace.service.transfer.sources import Contents, Hints, from_path
from facespace.store import embedders
from facespace.store.names import same_name
from facespace.vision import Preparation

# A source names a folder's faces by other means than paths. It gets None for a new gallery.
Source = Callable[[Service, GalleryRow | None, Path, Hints], Contents]


def import_path(
    service: Service,
    name: str,
    path: Path,
    hints: Hints,
    on_progress: Progress,
    source: Source | None = None,
) -> ImportResult:
    """A gallery that is created for an export gets its settings, and its model trained again."""
    with _planned(service, name, path, hints, source) as (gallery, space, plan):
        model = None
        if gallery is None:
            settings = _settings(plan.contents)
            try:
                gallery = _create(service, name, space, hints.embedder, settings)
                model = settings and settings.model
            except AlreadyExists:  # another import was first
                gallery = galleries.find(service, name)
                _require_options_fit(gallery, space.kind, hints.embedder)
        result = importing.perform(service, gallery, plan, on_progress)
    if model:
        with suppress(CannotTrain):  # the gallery still works without a model
            job = training.start(service, galleries.find(service, name), model.method, model.params)
            perform_here(service, training.TRAIN, job)
    training.perform_due_refit(service, gallery.id)
    return result


def dry_run_path(
    service: Service, name: str, path: Path, hints: Hints, source: Source | None
) -> ImportPlan:
    with _planned(service, name, path, hints, source) as (gallery, _, plan):
        return previews.dry_run(service, gallery, plan)


@contextmanager
def _planned(
    service: Service, name: str, path: Path, hints: Hints, source: Source | None
) -> Iterator[tuple[GalleryRow | None, FeatureSpace, Plan]]:
    """The gallery if it exists, the space that the photos will be read in, and the plan."""
    with ExitStack() as reading:
        # Before the listing, which may take long: a deletion during it must win.
        gallery = None
        with suppress(NotFound):
            gallery = galleries.find(service, checked_name(name, "gallery's name"))
            reading.enter_context(under_way(service, gallery))
            _require_options_fit(gallery, hints.features, hints.embedder)
        if source:
            contents = source(service, gallery, path, hints)
        else:
            contents = reading.enter_context(from_path(path, hints, service.memory))
        space = service.spaces.of(gallery) if gallery else new_space(service, contents)
        yield gallery, space, checked_plan(service, gallery, space, contents)


def _settings(contents: Contents) -> Manifest | None:
    """An export's settings are of no use for another kind of features."""
    manifest, kind = contents.manifest, contents.hints.features
    return manifest if manifest and kind in (None, manifest.features) else None


def _require_options_fit(gallery: GalleryRow, kind: Kind | None, embedder: str | None) -> None:
    if kind not in (None, gallery.kind):
        raise InvalidRequest(
            f"The gallery exists and has `{gallery.kind}` features. Leave out `features`, or "
            "name a new gallery."
        )
    if embedder is not None and not same_name(gallery.embedder, embedder):
        raise InvalidRequest(
            "The gallery exists and doesn't have that embedder. Leave out `embedder`, or switch "
            "it first with `facespace embedders switch`."
        )


def new_space(service: Service, contents: Contents) -> FeatureSpace:
    """The space that was asked for, or else the export's, whose network is known by its hash."""
    settings, embedder = _settings(contents), contents.hints.embedder
    if (settings.features if settings else contents.hints.features) == "pixels":
        return service.spaces.pixels((settings and settings.preparation) or Preparation())
    with service.read() as connection:
        if embedder is None and settings and (exported := settings.embedder):
            names = [e.name for e in embedders.every(connection) if e.sha256 == exported.sha256]
            if not names:
                raise InvalidRequest(
                    f"The export's gallery used the embedder {exported.name}, whose file has the "
                    f"SHA-256 {exported.sha256}. Add it with `facespace embedders add`, or choose "
                    f"another, as with `embedder={BUILT_IN}`."
                )
            embedder = exported.name if exported.name in names else names[0]
        return service.spaces.named(BUILT_IN if embedder is None else embedder, connection)


def _create(
    service: Service,
    name: str,
    space: FeatureSpace,
    embedder: str | None,
    settings: Manifest | None,
) -> GalleryRow:
    chosen = space.embedder or embedder
    if settings is None:
        return galleries.create(service, name, space.kind, embedder=chosen)
    rate, visits = settings.false_match_rate, settings.visit_settings
    return galleries.create(service, name, space.kind, rate, settings.preparation, chosen, visits)
