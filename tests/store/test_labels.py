"""A label is a note and never part of a URL, so it may hold `/`."""

from tests.production.test_overtaken import smooth_pattern
from tests.support.api import Gallery, ok, refusal

LABEL = "courier / DHL"


def test_a_keys_label_may_hold_a_slash_but_no_control_character(sqlite_server):
    def create(label):
        return sqlite_server.client.post("/v1/keys", json={"scope": "identify", "label": label})

    assert ok(create(LABEL), 201)["label"] == LABEL
    assert refusal(create("a\nb")) == (422, "invalid_request")


def test_a_known_strangers_label_may_hold_a_slash_and_survives_an_export(sqlite_server, tmp_path):
    gallery, copy = (Gallery.of_patterns(sqlite_server.client, count) for count in (1, 0))
    assert ok(gallery.send("strangers", smooth_pattern(), label=LABEL), 201)["label"] == LABEL
    sqlite_server.run_json("export", gallery.name, tmp_path / "export.zip")
    ok(copy.upload((tmp_path / "export.zip").read_bytes()))
    assert [each["label"] for each in copy.get("strangers")["items"]] == [LABEL]
