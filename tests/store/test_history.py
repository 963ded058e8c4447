"""Work that is under way can tell a merge from an erasure."""

import pytest

from facespace.service import galleries
from facespace.service.visits import log
from tests.support.api import ok
from tests.support.keeping import beside, decided, door_of
from tests.support.photos import face


@pytest.fixture
def door(server):
    return door_of(server.client, keep_visits_days=1, keep_unknown_days=1)


@pytest.fixture
def watcher(server):
    with beside(server) as service:
        yield service


def merge(door, name, into):
    ok(door.request("PATCH", "subjects", name, json={"name": into, "merge": True}))


def test_an_unknown_visitors_face_is_kept_after_a_merge_but_not_after_an_erasure(door, watcher):
    before_merge = decided(watcher, door.name, 7)
    merge(door, "Ada", "Grace")
    before_merge()
    assert door.get("unknown")["total"] == 1

    before_erasure = decided(watcher, door.name, 8)
    door.delete("subjects", "Grace")
    before_erasure(source="back door")
    assert [each["sources"] for each in door.get("unknown")["items"]] == [[]]


@pytest.mark.parametrize("asked_in_between", [False, True])
def test_a_waiting_visit_follows_merges_until_its_person_is_erased(door, watcher, asked_in_between):
    gallery, report = galleries.find(watcher, door.name), decided(watcher, door.name, 0)
    door.add("Lovelace", face(0, 5), force="true")
    merge(door, "Ada", "Lovelace")
    if asked_in_between:
        assert log.is_still_true(watcher, gallery, report())
    merge(door, "Lovelace", "Grace")
    visit = report()
    assert (visit.subject, log.is_still_true(watcher, gallery, visit)) == ("Ada", True)
    assert [each["subject"] for each in door.get("visits")["items"]] == ["Grace"]

    door.delete("subjects", "Grace")
    assert not log.is_still_true(watcher, gallery, visit)
    report()
    assert door.get("visits")["items"] == []


def test_a_visit_of_someone_who_was_merged_and_erased_at_once_is_not_told(door, watcher):
    gallery, visit = galleries.find(watcher, door.name), decided(watcher, door.name, 0)()
    merge(door, "Ada", "Grace")
    door.delete("subjects", "Grace")
    assert not log.is_still_true(watcher, gallery, visit)
