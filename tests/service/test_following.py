"""Jobs that overlap other changes. Each test makes its change in the middle of the job."""

import time

import pytest
from sqlalchemy import event

from facespace.core.methods import Method
from facespace.errors import CannotTrain
from facespace.service import erasure, galleries, models, subjects
from facespace.service.background import status
from facespace.service.features.indexes import Indexes
from facespace.service.jobs.performing import perform_here, result_of
from facespace.service.models import training
from facespace.service.models.training import perform_due_refit
from facespace.service.subjects import enrollment
from facespace.service.transfer import batches, importing
from facespace.service.transfer.local import import_path
from facespace.service.transfer.sources import Hints
from facespace.vision import Preparation
from tests.support.photos import PATTERN_GALLERY, pattern, patterns, write_folder


def enroll(service, gallery, person):
    uploads = [enrollment.Upload("photo", each) for each in patterns(person)]
    portraits = [enrollment.examine(service, gallery, upload) for upload in uploads]
    return enrollment.enroll(service, gallery, f"p{person}", portraits)


def train(service, method):
    job = training.start(service, galleries.find(service, "g"), method, {})
    perform_here(service, training.TRAIN, job)
    return result_of(service, training.TRAIN, job)


def once_after(monkeypatch, owner, name, action):
    original = getattr(owner, name)

    def step_in(*args, **kwargs):
        result = original(*args, **kwargs)
        if pending:
            pending.pop()()
        return result

    pending = [action]
    monkeypatch.setattr(owner, name, step_in)


@pytest.fixture
def gallery(service):
    created = galleries.create(
        service, "g", "pixels", 1, Preparation(**PATTERN_GALLERY["preparation"])
    )
    for person in range(4):
        enroll(service, created, person)
    return galleries.find(service, "g")


def test_training_that_overlaps_a_deletion_stores_no_model_that_saw_it(
    service, gallery, monkeypatch
):
    once_after(monkeypatch, Method, "fit", lambda: erasure.delete_subject(service, gallery, "p1"))
    model = train(service, "ifface")
    assert (model.version, model.subject_count, model.erased) == (1, 3, False)


def delete_during_every_fit(monkeypatch, service, gallery):
    original, fits = Method.fit, []

    def fit(*args, **kwargs):
        fits.append(original(*args, **kwargs))
        erasure.delete_subject(service, gallery, subjects.names(service, gallery)[0])
        return fits[-1]

    for person in range(4, 12):
        enroll(service, gallery, person)
    monkeypatch.setattr(Method, "fit", fit)
    return fits


def test_training_that_deletions_keep_overtaking_ends_and_says_why(service, gallery, monkeypatch):
    delete_during_every_fit(monkeypatch, service, gallery)
    with pytest.raises(CannotTrain, match="deleted"):
        train(service, "ifface")
    assert models.page(service, gallery, 10, 0).total == 0


def test_a_refit_that_deletions_keep_overtaking_waits_for_a_pause(service, gallery, monkeypatch):
    def much_later():
        later = time.time() + 1000
        monkeypatch.setattr(time, "time", lambda: later)
        perform_due_refit(service, gallery.id)

    train(service, "ifface")
    with pytest.MonkeyPatch.context() as deleting:
        fits = delete_during_every_fit(deleting, service, gallery)
        perform_due_refit(service, gallery.id)
        erasure.delete_subject(service, gallery, "p11")
        much_later()
        assert len(fits) == training.MAX_FITS
    assert [each.erased for each in models.page(service, gallery, 10, 0).items] == [True]
    much_later()
    newest = models.page(service, gallery, 10, 0).items[-1]
    assert (newest.active, newest.subject_count) == (True, 8)


def test_tidying_asks_once_however_many_galleries_are_loaded(service, gallery):
    indexes, statements = service.cache(Indexes), []
    for each in [gallery, *(galleries.create(service, f"g{n}", "pixels") for n in range(20))]:
        with indexes.current(each.id):
            pass
    with indexes.current(gallery.id) as loaded:
        pass
    erasure.delete_subject(service, gallery, "p0")
    indexes.tidy()
    assert "p0" not in {each.name for each in loaded.identities.values()}
    galleries.create(service, "another", "pixels")
    event.listen(service.database.engine, "before_execute", lambda *_: statements.append(1))
    indexes.tidy()
    assert len(statements) <= 2


def test_refits_are_merged(service, gallery):
    train(service, "ifface")
    for person in range(4, 9):
        enroll(service, gallery, person)
    erasure.delete_subject(service, gallery, "p0")
    assert status.page(service, gallery, "refit", 10, 0).total == 1
    perform_due_refit(service, gallery.id)
    assert [each.subject_count for each in models.page(service, gallery, 10, 0).items] == [4, 8]


def test_a_refit_never_overrides_a_later_choice(service, gallery, monkeypatch):
    train(service, "ifface")
    enroll(service, gallery, 4)
    once_after(monkeypatch, Method, "fit", lambda: train(service, "eigenfaces"))
    perform_due_refit(service, gallery.id)
    listed = models.page(service, gallery, 10, 0).items
    assert [(each.method, each.active) for each in listed] == [
        ("ifface", False),
        ("eigenfaces", True),
    ]
    assert status.count_unfinished(service) == 0


def test_a_model_that_is_outgrown_while_it_trains_is_refitted(service, gallery, monkeypatch):
    once_after(monkeypatch, Method, "fit", lambda: enroll(service, gallery, 4))
    train(service, "ifface")
    assert galleries.find(service, "g").serving_model is None
    perform_due_refit(service, gallery.id)
    assert galleries.find(service, "g").serving_model == 2


def test_training_that_cannot_fit_in_memory_is_refused_before_it_starts(
    service, gallery, monkeypatch
):
    monkeypatch.setattr(service.memory, "room", lambda: 1000)
    with pytest.raises(CannotTrain, match="GB of memory"):
        training.start(service, gallery, "ifface", {})
    assert status.page(service, gallery, None, 10, 0).total == 0


def test_an_import_that_overlaps_deletions_brings_nothing_back(
    service, gallery, monkeypatch, tmp_path
):
    files = {f"p{p}/other-{shot}.pgm": pattern(p, shot) for p in range(4) for shot in range(5)}
    doomed_image = subjects.get(service, gallery, "p2").images[0].id

    def delete():
        erasure.delete_subject(service, gallery, "p1")
        erasure.delete_image(service, gallery, doomed_image)
        subjects.update(service, gallery, "p3", name="renamed")

    once_after(monkeypatch, batches, "enrollable_face", delete)
    folder = write_folder(tmp_path / "photos", files)
    result = import_path(service, "g", folder, Hints(), lambda _: None)
    counts = {each.name: each.image_count for each in subjects.page(service, gallery, 10, 0).items}
    assert counts == {"p0": 5, "p2": 4, "renamed": 5}
    assert (result.erased, [file for file in result.files if "p1" in file.file]) == (6, [])


def test_an_image_deleted_before_an_import_has_read_its_files_does_not_come_back(
    service, gallery, monkeypatch, tmp_path
):
    files = {"p1/under another name.pgm": pattern(1, 0), "p2/new.pgm": pattern(2, 9)}
    doomed = subjects.get(service, gallery, "p1").images[0].id
    once_after(
        monkeypatch, importing, "register", lambda: erasure.delete_image(service, gallery, doomed)
    )
    folder = write_folder(tmp_path / "photos", files)
    result = import_path(service, "g", folder, Hints(), lambda _: None)
    assert [(file.outcome, file.code) for file in result.files] == [
        ("refused", "interrupted"),
        ("enrolled", None),
    ]
    assert len(subjects.get(service, gallery, "p1").images) == 2
