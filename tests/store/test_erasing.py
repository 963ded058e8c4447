"""A deletion that is written once also goes in pieces, when the whole doesn't fit."""

from contextlib import contextmanager

import pytest
from sqlalchemy import event

from facespace.errors import DiskFull
from facespace.service import erasure, galleries, subjects
from facespace.service.galleries.changes import changing
from facespace.service.recognition.identification import identify
from facespace.service.runtime.erasing import Step, carry_out
from facespace.service.subjects import enrollment
from facespace.store import images
from facespace.vision import Preparation
from tests.support.photos import pattern


def delete_with_room_for(service, sizes, room):
    """Delete rows of those sizes. Gives the rows that each committed transaction took."""
    left, committed = dict(enumerate(sizes)), []

    @contextmanager
    def begin():
        yield (taken := [])
        if sum(left[row] for row in taken) > room:
            raise DiskFull("No room.")
        committed.append([left.pop(row) for row in taken])

    carry_out(service, begin, lambda taken: iter([Step(list.extend, taken, list(left))]))
    assert not left
    return committed


def test_a_deletion_takes_one_transaction_if_it_fits_and_few_if_not(service):
    assert delete_with_room_for(service, [1] * 2500, 2500) == [[1] * 2500]
    assert len(delete_with_room_for(service, [100] * 5 + [1] * 1000, 100)) < 35
    with pytest.raises(DiskFull):
        delete_with_room_for(service, [1, 1, 101, 1], 100)


@pytest.mark.parametrize("deleted", ["images", "subject", "contents"])
def test_the_answer_and_the_counts_are_the_same_in_pieces(service, deleted):
    club = galleries.create(service, "club", "pixels", 1, Preparation(width=16, height=16))
    for who, name in enumerate(["Ada", "Bob"]):
        uploads = [enrollment.Upload("photo", pattern(who, shot)) for shot in range(5)]
        photos = [enrollment.examine(service, club, upload) for upload in uploads]
        enrollment.enroll(service, club, name, photos)
    ids = [image.id for image in subjects.get(service, club, "Ada").images]
    assert identify(service, club, pattern(0, 9), 1).faces[0].subject == "Ada"

    @event.listens_for(service.database.engine, "before_cursor_execute")
    def have_room_for_two_images(connection, cursor, statement, values, *_):
        if statement.startswith("DELETE FROM images") and len(values) > 2:
            raise DiskFull("No room.")

    match deleted:
        case "images":
            assert [each.uuid for each in erasure.delete_images(service, club, ids)] == ids
        case "subject":
            assert erasure.delete_subject(service, club, "ada") == ("Ada", 5)
        case "contents":
            assert erasure.empty_gallery(service, club) == 2
    now = galleries.find(service, "club")
    assert now.revision > 4
    counts = {"images": (2, 5), "subject": (1, 5), "contents": (0, 0)}
    assert (now.subject_count, now.image_count) == counts[deleted]
    assert identify(service, club, pattern(0, 9), 1).faces[0].subject != "Ada"


def test_a_photo_that_an_old_merge_left_under_two_ids_goes_with_either(service):
    club = galleries.create(service, "club", "pixels", 1, Preparation(width=16, height=16))
    photo = enrollment.examine(service, club, enrollment.Upload("photo", pattern(0)))
    first, second = (enrollment.enroll(service, club, name, [photo]) for name in ("Ada", "Bob"))
    with changing(service, club.id) as change:
        kept, moved = (
            images.find(change.connection, club.id, each.images[0].id) for each in (first, second)
        )
        images.move(change.connection, moved.id, kept.subject_id)
    erasure.delete_image(service, club, kept.uuid)
    assert subjects.get(service, club, "Ada").images == []
    assert galleries.find(service, "club").image_count == 0
