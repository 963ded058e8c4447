"""A subject's id, display name and metadata."""

import io
import json
import uuid
import zipfile

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, pattern, patterns, zipped

DETAILS = {
    "display_name": "Ada / 에이다",
    "metadata": {"address": "12 St James's Square", "n": [1]},
}


def create(gallery, name, **details):
    return ok(gallery.request("POST", "subjects", json={"name": name, **details}), 201)


def change(gallery, subject, /, **body):
    return ok(gallery.request("PATCH", "subjects", subject, json=body))


def enroll_by_id(gallery, subject_id, photo):
    return gallery.send("enroll", photo, subject_id=subject_id)


def described(gallery):
    fields = ("id", "name", "display_name", "metadata", "image_count")
    return [{name: each[name] for name in fields} for each in gallery.get("subjects")["items"]]


@pytest.fixture
def gallery(client):
    return Gallery.of_patterns(client, 2)


@pytest.fixture
def ada(gallery):
    create(gallery, "1007", **DETAILS)
    gallery.add("1007", *patterns(5))
    return gallery.get("subjects", "1007")


def test_a_change_touches_only_what_it_names(client, gallery, ada):
    path = f"/v1/subjects/{uuid.UUID(ada['id'])}"
    assert ada.items() >= {**DETAILS, "gallery": gallery.name, "image_count": 3}.items()
    assert ok(client.get(f"/v1/subjects/{ada['id'].upper()}")) == ada == change(gallery, "1007")
    assert ok(client.patch(path, json={"name": "Ada"})) == ada | {"name": "Ada"}
    for metadata in [{"n": 1}, {"n": True}]:
        change(gallery, "Ada", metadata=metadata)
        assert json.dumps(ok(client.get(path))["metadata"]) == json.dumps(metadata)
    assert ok(client.get(path))["display_name"] == DETAILS["display_name"]
    cleared = change(gallery, "Ada", display_name=" ", metadata=None)
    assert (cleared["id"], cleared["display_name"], cleared["metadata"]) == (ada["id"], None, {})
    taken = gallery.request("POST", "subjects", json={"name": "ADA"})
    assert refusal(taken) == (409, "already_exists")


def test_bad_details_are_refused_and_store_nothing(gallery):
    assert create(gallery, "fits", metadata={"a": "é" * 2044})["metadata"]["a"]
    assert create(gallery, "nul", metadata={"a": "\0"})["metadata"] == {"a": "\0"}
    for details in [
        '"metadata": {"a": "%s"}' % ("é" * 2045),
        '"metadata": [1]',
        '"metadata": {"a": NaN}',
        '"metadata": {"a": 1e999}',
        '"metadata": {"a": "\\ud800"}',
        '"metadata": {"a": %s}' % ("[" * 300 + "]" * 300),
        '"display_name": "two\\nlines"',
        '"display_name": "%s"' % ("x" * 201),
    ]:
        body = f'{{"name": "new", {details}}}'
        assert refusal(gallery.request("POST", "subjects", content=body))[0] == 422, details
        assert refusal(gallery.request("PATCH", "subjects", "p0", content=body))[0] == 422, details
    assert gallery.names() == ["p0", "p1", "fits", "nul"]


@pytest.mark.full
def test_identify_follows_a_change_in_another_process_and_a_kiosk_gets_no_metadata(new_server):
    first, second = new_server().start(), new_server().start()
    club = Gallery.create(first.client)
    club.add("1007", *faces(0))
    courier = ok(club.send("strangers", face(7), label="courier"), 201)
    office = club.through(second.client)
    kiosk = club.through(second.client_with(second.new_key("identify")))
    assert office.identify(face(0, 5))["faces"][0]["metadata"] == {}
    assert office.get("subjects", search="ada")["total"] == 0

    ada = change(club, "1007", **DETAILS)
    named = {"subject": "1007", "subject_id": ada["id"], "display_name": ada["display_name"]}
    (seen,) = office.identify(face(0, 5))["faces"]
    assert seen.items() >= {**named, "metadata": ada["metadata"], "stranger": None}.items()
    assert office.get("subjects", search="ada")["total"] == 1
    (seen,) = kiosk.identify(face(0, 5))["faces"]
    assert seen.items() >= named.items()
    assert not seen.keys() & {"metadata", "stranger"}

    (seen,) = office.identify(face(7, 1))["faces"]
    assert seen["stranger"] == {"id": courier["id"], "label": "courier"}
    assert [seen[name] for name in (*named, "metadata")] == [None] * 4
    assert "courier" not in json.dumps(kiosk.identify(face(7, 1)))

    assert ok(kiosk.send("verify", face(0, 5), subject_id=ada["id"]))["match"]
    unknown = ok(kiosk.send("verify", face(1), subject_id=str(uuid.uuid4())))
    assert unknown == ok(kiosk.send("verify", face(1), subject_id=ada["id"]))


def test_enrolling_by_id_brings_back_neither_an_old_name_nor_an_erased_person(client, gallery, ada):
    change(gallery, "1007", name="Ada")
    enrolled = ok(enroll_by_id(gallery, ada["id"], pattern(5, 4)), 201)
    assert (enrolled["subject"], enrolled["subject_id"]) == ("Ada", ada["id"])
    assert refusal(enroll_by_id(Gallery.of_patterns(client), ada["id"], pattern(5)))[0] == 404
    assert refusal(gallery.enroll("Ada", pattern(5), subject_id=ada["id"]))[0] == 422

    ok(client.delete(f"/v1/subjects/{ada['id']}"), 204)
    assert create(gallery, "Ada")["id"] != ada["id"]
    for gone in [ada["id"], "no uuid", "\0"]:
        assert refusal(enroll_by_id(gallery, gone, pattern(5))) == (404, "not_found")
        assert refusal(gallery.send("verify", pattern(5), subject_id=gone)) == (404, "not_found")
    assert refusal(client.delete(f"/v1/subjects/{ada['id']}")) == (404, "not_found")
    assert gallery.get()["image_count"] == 6


def test_a_merge_keeps_the_targets_id_and_loses_no_detail_that_it_lacks(client, gallery, ada):
    target = change(gallery, "p0", display_name="Kept")
    merged = change(gallery, "1007", name="p0", merge=True)
    assert (merged["id"], merged["display_name"]) == (target["id"], "Kept")
    assert (merged["metadata"], merged["image_count"]) == (ada["metadata"], 6)
    assert refusal(client.get(f"/v1/subjects/{ada['id']}")) == (404, "not_found")


def test_an_export_takes_ids_and_details_to_any_gallery(server, gallery, ada, tmp_path):
    create(gallery, "no photo yet", display_name="Grace")
    original, file, client = described(gallery), tmp_path / "club.zip", server.client
    server.run_json("export", gallery.name, file)

    copy = Gallery.of_patterns(client)
    ok(copy.upload(file.read_bytes()))
    assert described(copy) == original

    change(gallery, "1007", name="Ada", metadata=None)
    gallery.delete("images", ada["images"][0]["id"])
    gallery.delete("subjects", "no photo yet")
    assert ok(gallery.upload(file.read_bytes()))["result"]["enrolled"] == 1
    original[2] |= {"name": "Ada", "metadata": {}}
    assert described(gallery) == original

    path = f"/v1/subjects/{ada['id']}"
    assert ok(client.get(path))["gallery"] == gallery.name
    assert ok(client.get(path, params={"gallery": copy.name}))["name"] == "1007"
    with zipfile.ZipFile(io.BytesIO(client.get(f"{path}/export").content)) as archive:
        assert sum(name.endswith("/subject.json") for name in archive.namelist()) == 2
    for answer in [client.delete(path), client.patch(path, json={"name": "x"})]:
        assert refusal(answer) == (409, "ambiguous_id")
        assert answer.json()["galleries"] == [gallery.name, copy.name]

    with server.client_with(server.new_key("write", copy.name)) as tied:
        assert ok(tied.get(path))["gallery"] == copy.name
        ok(tied.delete(path), 204)
        nobody = tied.get(f"/v1/subjects/{uuid.uuid4()}").json()
        assert tied.get(path).json() == nobody
        assert tied.get(f"{path}/export", params={"gallery": gallery.name}).json() == nobody
    assert described(gallery) == original


def test_one_call_gives_all_that_is_held_on_a_person_and_nothing_on_others(client, gallery, ada):
    files = {"1007/new.pgm": pattern(5, 7), "1007/bad.pgm": b"", "p0/theirs.pgm": pattern(0, 7)}
    ok(gallery.upload(zipped(files)))
    answer = client.get(f"/v1/subjects/{ada['id']}/export")
    assert answer.headers["content-type"] == "application/zip"
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    subject = json.loads(held["subject.json"])
    photos = [held[image.pop("file")] for image in subject["images"]]
    assert photos == [*patterns(5), pattern(5, 7)]
    assert subject == gallery.get("subjects", "1007")
    features = json.loads(held["features.json"])["images"]
    assert bytes(map(int, features[subject["first_image"]])) == pattern(5)[-256:]
    outcomes = {each["file"]: each["outcome"] for each in json.loads(held["imports.json"])}
    assert outcomes == {"1007/new.pgm": "enrolled", "1007/bad.pgm": "refused"}
    assert not any(b"theirs" in content or b'"p0"' in content for content in held.values())


def test_a_merge_by_id_follows_renames_and_never_becomes_one(client, gallery, ada):
    kept, erased = (gallery.get("subjects", name) for name in ("p0", "p1"))
    elsewhere = create(Gallery.of_patterns(client), "p0")

    def merge_into(subject):
        return client.post(f"/v1/subjects/{ada['id']}/merge", json={"into": subject["id"]})

    gallery.delete("subjects", "p1")
    change(gallery, "p0", name="King")
    create(gallery, "p0")
    before = described(gallery)
    assert refusal(merge_into(erased)) == refusal(merge_into(elsewhere)) == (404, "not_found")
    assert refusal(merge_into(ada)) == (422, "invalid_request")
    assert described(gallery) == before

    merged = ok(merge_into(kept))
    assert merged == gallery.get("subjects", "King")
    assert (merged["id"], merged["display_name"]) == (kept["id"], DETAILS["display_name"])
    assert {each["name"]: each["image_count"] for each in described(gallery)} == {
        "King": kept["image_count"] + len(patterns(5)),
        "p0": 0,
    }


def test_dismissed_findings_are_disclosed_without_the_other_person_and_go_with_them(
    client, gallery, ada
):
    other = gallery.get("subjects", "p0")
    image = gallery.get("subjects", "1007")["first_image"]

    def dismiss(**finding):
        return gallery.request("POST", "audit", "dismissed", json=finding)

    def disclosed(subject):
        answer = client.get(f"/v1/subjects/{subject['id']}/export")
        with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
            return json.loads(archive.read("audit.json"))

    assert refusal(dismiss(subject_ids=[ada["id"]] * 2)) == (422, "invalid_request")
    ok(dismiss(image=image), 204)
    ok(dismiss(subject_ids=[ada["id"], other["id"]]), 204)
    assert disclosed(ada) == {"confirmed_images": [image], "told_apart_from": 1}
    assert disclosed(other) == {"confirmed_images": [], "told_apart_from": 1}

    nothing = {"confirmed_images": [], "told_apart_from": 0}
    ok(gallery.request("PATCH", "images", image, json={"subject": "p1"}))
    gallery.delete("subjects", "p0")
    assert disclosed(ada) == nothing

    ok(dismiss(subject_ids=[ada["id"], gallery.get("subjects", "p1")["id"]]), 204)
    assert disclosed(ada) != nothing
    ok(gallery.request("DELETE", "audit", "dismissed"), 204)
    assert disclosed(ada) == nothing


def test_a_merge_patch_changes_only_the_keys_that_it_names(client):
    gallery = Gallery.of_patterns(client)
    held = {"team": "Red", "old": 1, "address": {"town": "Bath", "zip": "1"}}
    ada = create(gallery, "Ada", display_name="Countess", metadata=held)

    def patched(metadata, path=f"/v1/subjects/{ada['id']}"):
        headers = {"Content-Type": "application/merge-patch+json"}
        return client.patch(path, content=json.dumps({"metadata": metadata}), headers=headers)

    changed = ok(patched({"old": None, "never": None, "address": {"zip": None}, "n": [None]}))
    assert changed["metadata"] == {"team": "Red", "address": {"town": "Bath"}, "n": [None]}
    assert ok(patched({}, f"/v1/galleries/{gallery.name}/subjects/Ada")) == changed
    assert refusal(patched({"essay": "x" * 4080})) == (422, "invalid_request")
    cleared = ok(patched(None))
    assert (cleared["display_name"], cleared["metadata"] or None) == ("Countess", None)


def test_a_merge_keeps_both_subjects_metadata_or_is_refused(client):
    gallery = Gallery.of_patterns(client)
    create(gallery, "Ada", metadata={"team": "Red", "essay": "x" * 3000})
    create(gallery, "A. King", metadata={"team": "Blue", "phone": "1"})
    create(gallery, "Countess", metadata={"poem": "x" * 3000})
    merged = change(gallery, "A. King", name="Ada", merge=True)
    assert merged["metadata"] == {"team": "Red", "essay": "x" * 3000, "phone": "1"}
    too_much = gallery.request("PATCH", "subjects", "Countess", json={"name": "Ada", "merge": True})
    assert refusal(too_much) == (422, "invalid_request")
    assert gallery.names() == ["Ada", "Countess"]
