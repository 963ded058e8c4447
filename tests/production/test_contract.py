"""What generated clients and their users rely on, for every route that there is or will be."""

import re
from types import SimpleNamespace

import pytest

from facespace.api.app import create_app
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import pattern

pytestmark = pytest.mark.full

DOCUMENT = create_app(SimpleNamespace(metrics=None), None).openapi()
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
VERSIONED = [route for route in OPERATIONS if " /v1/" in route]
# Their content is the user's own, or, for a problem's extra facts, depends on its code.
FREE_FORM = {"metadata", "Problem"}


def untyped(schema, where, seen):
    """The places in a schema where a client would have to guess."""
    if where.rpartition(".")[2] in FREE_FORM:
        return []
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name in seen:
            return []
        return untyped(DOCUMENT["components"]["schemas"][name], name, seen | {name})
    parts = [(each, where) for each in schema.get("anyOf", schema.get("oneOf", []))]
    parts += [(each, f"{where}.{name}") for name, each in schema.get("properties", {}).items()]
    for key in ["items", "additionalProperties"]:
        if isinstance(schema.get(key), dict):
            parts.append((schema[key], where))
    parts += [(each, where) for each in schema.get("prefixItems", [])]
    if not parts and schema.get("type") in (None, "object", "array"):
        return [where]
    return [place for part, name in parts for place in untyped(part, name, seen)]


@pytest.mark.parametrize("route", OPERATIONS)
def test_every_answer_has_a_type(route):
    for status, answer in OPERATIONS[route]["responses"].items():
        content = answer.get("content", {})
        assert bool(content) == (status != "204"), f"{status}: annotate it, or use openapi.media"
        for media_type, body in content.items():
            assert untyped(body.get("schema", {}), media_type, set()) == []


def test_operations_and_types_have_plain_names_of_their_own():
    names = [operation["operationId"] for operation in OPERATIONS.values()]
    assert {"identify", "enroll", "create_gallery", "get_image"} < set(names)
    assert [name for name in names if names.count(name) > 1] == []
    assert [name for name in names if not re.fullmatch("[a-z]+(_[a-z]+)*", name)] == []
    # Two classes of one name would be told apart by their modules' paths.
    assert [name for name in DOCUMENT["components"]["schemas"] if not name.isalnum()] == []


@pytest.fixture(scope="module")
def gallery(sqlite_server):
    return Gallery.of_patterns(sqlite_server.client, 2)


def send(gallery, route, **options):
    method, template = route.split()
    path = re.sub("{(?!gallery}).*?}", "1", template).format(gallery=gallery.name)
    return gallery.client.request(method, path, **options)


@pytest.mark.parametrize("route", VERSIONED)
def test_an_unknown_query_parameter_is_refused_by_name(gallery, route):
    before = gallery.get()
    answer = send(gallery, route, params={"treshold": 0.99})
    assert refusal(answer) == (422, "invalid_request")
    assert "`treshold`" in answer.json()["detail"]
    for parameter in OPERATIONS[route].get("parameters", []):
        if parameter["in"] == "query":
            assert f"`{parameter['name']}`" in answer.json()["detail"]
    assert gallery.get() == before


@pytest.mark.parametrize("route", VERSIONED)
@pytest.mark.parametrize("part", [(None, "X"), ("a.jpg", b"X")], ids=["text", "file"])
def test_an_unknown_form_field_is_refused_by_name(gallery, route, part):
    before = gallery.get()
    answer = send(gallery, route, files={"nickname": part})
    assert refusal(answer) == (422, "invalid_request")
    if "application/json" not in OPERATIONS[route].get("requestBody", {}).get("content", {}):
        assert "`nickname`" in answer.json()["detail"]
    assert gallery.get() == before


def test_nothing_is_done_for_a_request_with_an_unknown_option(gallery):
    assert refusal(gallery.enroll("Ada", pattern(5), nickname="X")) == (422, "invalid_request")
    answer = gallery.request("POST", "empty", data={"dry_run": "true"})
    assert "`dry_run`" in answer.json()["detail"]
    assert gallery.names() == ["p0", "p1"]


def test_a_forms_content_type_without_a_body_is_no_form(gallery):
    headers = {"Content-Type": "multipart/form-data"}
    assert ok(gallery.request("GET", headers=headers)) == gallery.get()


def test_the_key_is_checked_before_the_options(gallery, sqlite_server):
    keyless = gallery.through(sqlite_server.client_with(None))
    assert refusal(keyless.request("GET", params={"treshold": 1})) == (401, "unauthorized")


@pytest.mark.parametrize(
    "media_type", ["image/png", "IMAGE/JPEG; q=1", "image/*", "application/octet-stream", None]
)
def test_a_photo_may_be_the_whole_body(gallery, media_type):
    headers = {"Content-Type": media_type} if media_type else {}
    answer = gallery.request("POST", "identify", content=pattern(1), headers=headers)
    assert ok(answer) == gallery.identify(pattern(1))


def test_a_whole_body_that_is_no_photo_is_refused(gallery):
    def answer_to(content, media_type):
        headers = {"Content-Type": media_type}
        return refusal(gallery.request("POST", "identify", content=content, headers=headers))

    assert answer_to(b"words", "image/jpeg") == (415, "unsupported_image")
    assert answer_to(b"", "image/jpeg") == (422, "invalid_request")
    assert answer_to(pattern(1), "application/json") == (422, "invalid_request")
