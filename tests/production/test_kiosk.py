"""What a kiosk's key is told of its gallery."""

from tests.support.api import Gallery, ok, refusal


def change(gallery, **settings):
    return gallery.request("PATCH", json=settings)


def new_client(server, **key):
    return server.client_with(ok(server.client.post("/v1/keys", json=key), 201)["key"])


def test_a_kiosk_learns_its_gallerys_name_notice_and_obstacle(server):
    club = Gallery.create(server.client)
    with new_client(server, gallery=club.name) as kiosk:
        expected = {"gallery": club.name, "notice": None, "obstacle": "log_off"}
        assert ok(kiosk.get("/v1/kiosk")) == expected
        ok(change(club, keep_visits_days=1, false_match_rate=1))
        assert ok(kiosk.get("/v1/kiosk"))["obstacle"] == "closed_set"
        name = f"{club.name} renamed"
        ok(change(club, name=name, false_match_rate=0.003, kiosk_notice=" Smile\r\n\r\nLächle\0 "))
        expected = {"gallery": name, "notice": "Smile\nLächle\ufffd", "obstacle": None}
        assert ok(kiosk.get("/v1/kiosk")) == expected


def test_a_notice_is_bounded_and_a_blank_one_is_none(client):
    club = Gallery.create(client, kiosk_notice="Smile")
    assert refusal(change(club, kiosk_notice=501 * "x")) == (422, "invalid_request")
    assert ok(change(club, keep_visits_days=1))["kiosk_notice"] == "Smile"
    assert ok(change(club, kiosk_notice=" \n"))["kiosk_notice"] is None


def test_no_key_that_can_do_more_may_stand_in_public(server):
    club = Gallery.create(server.client)
    for key in [{"scope": "identify"}, {"scope": "read", "gallery": club.name}]:
        with new_client(server, **key) as other:
            assert refusal(other.get("/v1/kiosk")) == (403, "forbidden")
