"""Whatever was done to a gallery, an index that followed along equals one loaded afresh."""

import random
from contextlib import suppress

import pytest

from facespace.errors import AlreadyExists, CannotTrain, NotFound
from facespace.service import erasure, galleries, subjects
from facespace.service.jobs.performing import perform_here
from facespace.service.models import training
from facespace.service.models.training import TRAIN, perform_due_refit
from facespace.service.recognition import identification
from facespace.service.runtime.service import Service
from facespace.service.subjects import enrollment, images, moving
from facespace.vision import Preparation
from tests.support.photos import PATTERN_GALLERY, pattern


def change_at_random(service, gallery, draw):
    name, other = (f"p{draw.randrange(6)}" for _ in range(2))
    upload = enrollment.Upload("photo", pattern(draw.randrange(8), draw.randrange(3)))
    portrait = enrollment.examine(service, gallery, upload)
    stored = (
        images.page(service, gallery, 100, 0).items + images.strangers(service, gallery, 9, 0).items
    )
    method = draw.choice(["ifface-regularized", "eigenfaces"])
    changes = {
        lambda: enrollment.enroll(service, gallery, name, [portrait]): 12,
        lambda: enrollment.enroll_stranger(service, gallery, None, portrait): 1,
        lambda: erasure.delete_subject(service, gallery, name): 2,
        lambda: stored and erasure.delete_image(service, gallery, draw.choice(stored).id): 4,
        lambda: subjects.update(service, gallery, name, name=other, merge=draw.random() < 0.5): 3,
        lambda: stored and moving.move_image(service, gallery, draw.choice(stored).id, name): 4,
        lambda: perform_here(service, TRAIN, training.start(service, gallery, method, {})): 2,
        lambda: perform_due_refit(service, gallery.id): 4,
        lambda: erasure.empty_gallery(service, gallery): 0.3,
    }
    with suppress(NotFound, AlreadyExists, CannotTrain):
        draw.choices(list(changes), list(changes.values()))[0]()


@pytest.mark.full
@pytest.mark.parametrize("seed", range(3))
def test_catching_up_equals_loading_afresh(service, seed):
    draw = random.Random(seed)
    galleries.create(service, "g", "pixels", 1, Preparation(**PATTERN_GALLERY["preparation"]))
    for _ in range(25):
        for _ in range(draw.randint(1, 4)):
            change_at_random(service, galleries.find(service, "g"), draw)
        gallery, probe = galleries.find(service, "g"), pattern(draw.randrange(8), 9)
        with Service(service.settings) as fresh:
            answers = [
                identification.identify(each, gallery, probe, 10) for each in (service, fresh)
            ]
        followed, loaded = (
            {each.subject: each.model_score for each in answer.faces[0].candidates}
            for answer in answers
        )
        assert followed == pytest.approx(loaded, rel=1e-3, abs=1e-4)
        assert answers[0].model == answers[1].model == gallery.serving_model

        listed = subjects.page(service, gallery, 100, 0).items
        assert set(loaded) == {each.name for each in listed if each.image_count}
        assert gallery.subject_count == len(listed)
        assert gallery.image_count == sum(each.image_count for each in listed)
        assert gallery.image_count == images.page(service, gallery, 0, 0).total
        assert gallery.stranger_count == images.strangers(service, gallery, 0, 0).total
