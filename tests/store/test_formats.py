"""What a release stored opens, whole, in this one."""

import base64

import pytest

from facespace.store.schema import FORMATS
from tests.store.recipes import build, load, photos, rankings
from tests.support.api import Gallery, ok, refusal


def as_far_as(expected, found):
    """What was found, without the fields that later releases added."""
    match expected, found:
        case dict(), dict():
            return {name: as_far_as(expected[name], found[name]) for name in expected}
        case list(), list():
            return [as_far_as(*pair) for pair in zip(expected, found, strict=True)]
    return found


@pytest.mark.full
@pytest.mark.parametrize("revision", FORMATS)
def test_every_format_opens_with_the_same_answers(revision, new_server, database_url):
    recipe = load(revision)
    answers, server = recipe["answers"], new_server()
    server.data_dir.mkdir()
    build(recipe, revision, database_url or server.data_dir / "facespace.db")
    client = server.start().client

    for path, document in answers["documents"].items():
        assert as_far_as(document, ok(client.get(path))) == document, path
        if document.get("kind") == "evaluate":
            assert "ifface" in client.get(f"{path}/report").text

    lab = Gallery(client, "Lab")
    found = rankings(lab, photos()["pattern 2.3"])
    assert found.keys() == answers["rankings"].keys()
    for version, scores in answers["rankings"].items():
        assert found[version] == pytest.approx(scores, rel=1e-3, abs=1e-4), version
    (again,) = lab.add("ZOË 1", photos()["pattern 1.0"])
    assert again["duplicate"]
    assert lab.request("GET", "images", again["id"]).content == photos()["pattern 1.0"]

    for probe, name in answers.get("names_by_own_embedder", {}).items():
        assert Gallery(client, "Own").who(photos()[probe]) == name

    for row in recipe["tables"].get("unknown_faces", {"rows": []})["rows"]:
        door = Gallery(client, "Door")
        (visitor,) = door.get("unknown")["items"]
        assert (visitor["id"], visitor["faces"][0]["id"]) == (row["visitor"], row["uuid"])
        picture = door.request("GET", "visits", row["visit_id"], "picture")
        assert picture.content == base64.b64decode(row["content"]["base64"])

    with server.client_with(answers["key"]) as tied:
        club = Gallery(tied, "클럽")
        assert {probe: club.who(photos()[probe]) for probe in answers["names"]} == answers["names"]
        assert refusal(lab.through(tied).request("GET")) == (403, "forbidden")
