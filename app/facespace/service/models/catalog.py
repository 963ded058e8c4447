"""List, inspect and activate trained models."""

from sqlalchemy import Connection

from facespace.errors import InvalidRequest, ModelErased, NotFound
from facespace.service.features.indexes import load_model
from facespace.service.galleries.changes import Change, changing, erase, existing
from facespace.service.models.basis import basis_png
from facespace.service.models.records import Model
from facespace.service.runtime.erasing import Step, Steps
from facespace.service.runtime.records import Page
from facespace.service.runtime.service import Service
from facespace.store import galleries, models
from facespace.store.galleries import GalleryRow


def page(service: Service, gallery: GalleryRow, limit: int, offset: int) -> Page[Model]:
    with service.read() as connection:
        gallery = existing(galleries.get(connection, gallery.id))
        rows, total = models.page(connection, gallery.id, limit, offset)
    return Page(items=[Model.of(row, gallery) for row in rows], total=total)


def get(service: Service, gallery: GalleryRow, version: int) -> Model:
    with service.read() as connection:
        return record(connection, gallery.id, version)


def record(connection: Connection, gallery_id: int, version: int) -> Model:
    gallery = existing(galleries.get(connection, gallery_id))
    return Model.of(_find(connection, gallery_id, version), gallery)


def activate(service: Service, gallery: GalleryRow, version: int) -> Model:
    with changing(service, gallery.id) as change:
        model = _not_erased(_find(change.connection, gallery.id, version))
        change.set(chosen_model=version)
    return Model.of(model, change.gallery)


def deactivate(service: Service, gallery: GalleryRow) -> None:
    with changing(service, gallery.id) as change:
        change.set(chosen_model=None)


def discard(service: Service, gallery: GalleryRow, version: int) -> None:
    """Erase a model's arrays. Its row stays, so that no version is ever given out twice."""

    def delete(change: Change, model: models.ModelRow) -> Steps:
        if change.gallery.chosen_model == version:
            change.set(chosen_model=None)
        connection = change.connection
        yield Step(models.erase_parts, connection, models.parts_of(connection, model.id))

    erase(service, gallery.id, lambda change: _find(change.connection, gallery.id, version), delete)


def basis_picture(service: Service, gallery: GalleryRow, version: int, count: int) -> bytes:
    with service.read() as connection:
        model = _find(connection, gallery.id, version)
        if gallery.preparation is None:
            raise InvalidRequest("Only a model of a `pixels` gallery has a basis to look at.")
        method = load_model(connection, _not_erased(model))
    return basis_png(method, gallery.preparation["width"], gallery.preparation["height"], count)


def _find(connection: Connection, gallery_id: int, version: int) -> models.ModelRow:
    model = models.get(connection, gallery_id, version)
    if model is None:
        raise NotFound("The gallery has no model of that version.")
    return model


def _not_erased(model: models.ModelRow) -> models.ModelRow:
    if model.erased:
        raise ModelErased(
            f"Model {model.version} has lost its arrays: it was deleted, or its training data "
            "was deleted or recomputed. Train again with its method and params."
        )
    return model
