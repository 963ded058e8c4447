import random

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import pattern, zipped


@pytest.mark.parametrize(
    "name",
    ["Zoë O'Brien", "김민준", "100% #1?&+", "<img onerror=x>", "'; DROP TABLE x;--", "가" * 200],
)
def test_any_name_works_in_every_route(client, name):
    gallery = Gallery.of_patterns(client)
    gallery.add(name, pattern(0))
    assert gallery.who(pattern(0, 1)) == gallery.get("subjects", name)["name"] == name
    gallery.delete("subjects", name)
    assert gallery.names() == []


def test_pages_are_stable_and_can_be_searched_and_sorted(client):
    gallery = Gallery.of_patterns(client)
    names = ["zed", "Émile", "50%", "Anna", "emily_b"]
    for person, name in enumerate(names):
        gallery.add(name, pattern(person))

    def listed(**params):
        return [subject["name"] for subject in gallery.get("subjects", **params)["items"]]

    assert listed(limit=2) + listed(limit=2, offset=2) + listed(offset=4) == names
    assert gallery.get("subjects", limit=1, offset=9) == {"items": [], "total": 5}
    assert (listed(search="%"), listed(search="_"), listed(search="ANN")) == (
        ["50%"],
        ["emily_b"],
        ["Anna"],
    )
    assert listed(search="E\u0301MI") == listed(search="émi") == ["Émile", "emily_b"]
    assert listed(order="name") == ["50%", "Anna", "Émile", "emily_b", "zed"]
    assert listed(order="name", search="e", limit=1, offset=1) == ["emily_b"]
    for params in [{"limit": -1}, {"offset": 10**30}, {"order": "age"}]:
        assert refusal(gallery.request("GET", "subjects", params=params))[0] == 422


def test_search_ignores_case_accents_spaces_and_the_order_of_words(client):
    gallery = Gallery.of_patterns(client)
    people = {
        "Jörg  Müller": ["muller", "MULLER jorg", " jörg müller ", "ller"],
        "Anna Strauß": ["STRAUSS", "strauß anna"],
        "Łukasz Søndergaard": ["lukasz sonder"],
        "Işıl İnce": ["ISIL", "ince"],
        "Seán O\u2019Brien": ["o'brien sean"],
        "Nguyễn Đức": ["duc nguyen"],
        "Οδυσσέας": ["ΟΔΥΣΣΕΑΣ"],
        "김민준": ["민준"],
        "किरण": ["किरण"],
        "करण": ["करण"],
    }
    for name in people:
        ok(gallery.request("POST", "subjects", json={"name": name}), 201)
    ok(gallery.request("POST", "subjects", json={"name": "1007", "display_name": "Zoë Aa"}), 201)

    def listed(**params):
        return [subject["name"] for subject in gallery.get("subjects", **params)["items"]]

    for name, searches in (people | {"1007": ["zoe", "aa 1007"]}).items():
        for search in searches:
            assert listed(search=search) == [name], search
    assert listed(search="muller anna") == listed(search="\0") == []
    assert [name[0] for name in listed(order="name")[:7]] == list("1AIJŁNS")
    assert listed(order="display_name")[6] == "1007"


def test_search_follows_every_change(client):
    gallery, draw = Gallery.of_patterns(client), random.Random(0)
    for _ in range(40):
        name, other = (draw.choice("aÁbC") + draw.choice("xyz") for _ in range(2))
        method, path, body = draw.choice(
            [
                *[("POST", [], {"name": name})] * 2,
                ("PATCH", [name], {"name": other, "merge": True}),
                ("DELETE", [name], None),
            ]
        )
        assert gallery.request(method, "subjects", *path, json=body).status_code < 500
        found = gallery.get("subjects", order="name")["items"]
        expected = sorted(gallery.names(), key=lambda each: each.replace("Á", "a").lower())
        assert [each["name"] for each in found] == expected


def test_a_rename_shows_at_once_and_keeps_the_model(client):
    gallery = Gallery.of_patterns(client, 3)
    gallery.train()
    assert gallery.who(pattern(1, 9)) == "p1"
    taken = gallery.request("PATCH", "subjects", "p1", json={"name": "P2"})
    assert refusal(taken) == (409, "already_exists")
    assert ok(gallery.request("PATCH", "subjects", "p1", json={"name": "P1"}))["name"] == "P1"
    renamed = ok(gallery.request("PATCH", "subjects", "p1", json={"name": "Ada"}))
    assert (renamed["name"], len(renamed["images"])) == ("Ada", 3)
    answer = gallery.identify(pattern(1, 9))
    assert (answer["model"], answer["faces"][0]["subject"]) == (1, "Ada")


def test_a_subject_without_images_stays_listed_but_never_matches(client):
    gallery = Gallery.of_patterns(client, 1)
    (image,) = gallery.add("Ada", pattern(5))
    assert gallery.who(pattern(5)) == "Ada"
    gallery.delete("images", image["id"])
    assert gallery.who(pattern(5)) == "p0"
    ada = gallery.get("subjects", "Ada")
    assert (ada["name"], ada["images"], ada["image_count"]) == ("Ada", [], 0)
    assert refusal(gallery.send("verify", pattern(5), subject="Ada")) == (422, "invalid_request")


def test_a_new_subject_never_inherits_a_deleted_ones_face(client):
    gallery = Gallery.of_patterns(client, 3)
    assert gallery.who(pattern(2)) == "p2"
    gallery.delete("subjects", "p2")
    gallery.add("newcomer", pattern(7))
    scores = {
        each["subject"]: each["score"]
        for each in gallery.identify(pattern(2))["faces"][0]["candidates"]
    }
    own = gallery.identify(pattern(7, 1))["faces"][0]["score"]
    assert sorted(scores) == ["newcomer", "p0", "p1"]
    assert scores["newcomer"] < own - 0.05


@pytest.mark.parametrize("kind", ["subjects", "images", "strangers"])
@pytest.mark.parametrize("missing", ["nobody", "\x00", "9" * 30])
def test_what_is_not_there_is_not_found(client, kind, missing):
    gallery = Gallery.of_patterns(client, 1)
    assert refusal(gallery.request("DELETE", kind, missing)) == (404, "not_found")


def test_an_image_is_reached_only_through_its_own_gallery(client):
    (image,) = Gallery.of_patterns(client).add("Ada", pattern(0))
    other = Gallery.of_patterns(client)
    for method in ["GET", "DELETE"]:
        assert refusal(other.request(method, "images", image["id"])) == (404, "not_found")


def test_a_merge_keeps_one_copy_of_a_photo_that_both_have(client):
    gallery = Gallery.of_patterns(client, 3)
    job = ok(gallery.upload(zipped({"Ada/1.pgm": pattern(7), "Ada/2.pgm": pattern(8)})))
    gallery.train("eigenfaces")
    (kept,) = gallery.add("A. Lovelace", pattern(7))
    merging = {"name": "A. Lovelace", "merge": True}
    assert len(ok(gallery.request("PATCH", "subjects", "Ada", json=merging))["images"]) == 2
    assert gallery.get()["image_count"] == 11
    assert ok(client.get(f"/v1/jobs/{job['id']}"))["result"]["files"][0]["image"] == kept["id"]

    gallery.delete("images", kept["id"])
    assert [each["filename"] for each in gallery.get("subjects", "A. Lovelace")["images"]] == [
        "2.pgm"
    ]
    assert gallery.get("models")["items"][0]["erased"], "it saw the copy that was dropped"
