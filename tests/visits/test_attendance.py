"""Attendance, counted from the log."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from facespace.service import galleries
from facespace.store import subjects, visits
from tests.support.api import Gallery, ok
from tests.support.keeping import beside

MIDNIGHT = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=9)


def at(day, hour):
    return MIDNIGHT + timedelta(days=day, hours=hour)


def date(day):
    return at(day, 0).date().isoformat()


@pytest.fixture
def club(server):
    club = Gallery.create(server.client, keep_visits_days=30)
    for name, shown in [("1", "Zoë"), ("2", "=Bob"), ("3", "Ada")]:
        ok(club.request("POST", "subjects", json={"name": name, "display_name": shown}), 201)
    log = [("1", 0, 18.25, "gym"), ("1", 0, 18.75, "pool"), ("2", 0, 9, "gym"), ("1", 2, 9, "gym")]
    log += [(None, 1, 9, "gym"), ("3", -40, 9, "gym")]
    with beside(server) as service, service.write() as connection:
        gallery_id = galleries.find(service, club.name).id
        for name, day, hour, source in log:
            who, start = name and subjects.named(connection, gallery_id, name).id, at(day, hour)
            span = start.timestamp(), start.timestamp() + 60
            visits.add(
                connection, *span, gallery_id=gallery_id, subject_id=who, source=source, evidence={}
            )
    return club


def counts(club, **params):
    items = club.get("attendance", **params)["items"]
    return [(each["subject"], each["visits"], each["days"]) for each in items]


def test_everyone_is_listed_with_their_visits_and_days(club):
    page = club.get("attendance")
    assert counts(club) == [("2", 1, 1), ("3", 0, 0), ("1", 3, 2)]
    never, zoe = page["items"][1:]
    assert (never["first_seen_at"], never["last_seen_at"]) == (None, None)
    seen = [datetime.fromisoformat(zoe[end]) for end in ("first_seen_at", "last_seen_at")]
    assert seen == [at(0, 18.25), at(2, 9) + timedelta(minutes=1)]
    summary = club.get("attendance", "summary")
    assert (page["total"], summary["came"]) == (3, 2)
    assert summary["by_day"] == [
        {"day": date(0), "visits": 3, "subjects": 2},
        {"day": date(2), "visits": 1, "subjects": 1},
    ]
    assert counts(club, order="visits", limit=1, offset=1) == [("2", 1, 1)]
    assert (
        counts(club, order="last_seen_at", limit=1) == counts(club, search="zoe") == [("1", 3, 2)]
    )
    assert counts(club, order="last_seen_at", until=date(0), source="gym") == [
        ("1", 1, 1),
        ("2", 1, 1),
        ("3", 0, 0),
    ]
    assert counts(club, came=False) == [("3", 0, 0)]
    assert counts(club, came=True, source="pool") == [("1", 1, 1)]


def test_days_and_dates_are_those_of_the_time_zone(club):
    india = {"tz": "Asia/Kolkata", "search": "1"}  # where the day ends at 18:30 UTC
    assert counts(club, **india) == [("1", 3, 3)]
    assert counts(club, **india, until=date(0)) == [("1", 1, 1)]
    assert counts(club, **india, since=date(1), until=date(1)) == [("1", 1, 1)]
    assert counts(club, search="1", since=date(1), until=date(1)) == [("1", 0, 0)]


def test_the_spreadsheet_has_local_times_and_a_check_in_by_hand(club):
    ok(club.request("POST", "visits", "manual", json={"subject": "3"}), 201)
    sent = club.request("GET", "attendance.csv", params={"tz": "Asia/Kolkata"})
    bob, ada, _ = csv.DictReader(io.StringIO(sent.content.decode("utf-8-sig")))
    assert (bob["display_name"], bob["first_seen_at"]) == ("'=Bob", f"{date(0)}T14:30:00+05:30")
    assert (ada["subject"], ada["visits"], ada["days"]) == ("3", "1", "1")
