"""The multipart reader by itself, fed in pieces as a network would."""

import asyncio
import gc
import tempfile
import weakref
from types import SimpleNamespace

import pytest
from starlette.requests import Request

from facespace.api.forms import read_form
from facespace.errors import InvalidRequest


def body_of(*parts):
    head = b"--b\r\nContent-Disposition: form-data; "
    parts = (head + names.encode() + b"\r\n\r\n" + content + b"\r\n" for names, content in parts)
    return b"".join(parts) + b"--b--\r\n"


def read(body, piece=2**16):
    pieces = (body[start : start + piece] for start in range(0, len(body), piece))

    async def receive():
        chunk = next(pieces, b"")
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    headers = [(b"content-type", b"multipart/form-data; boundary=b")]
    # Each key's share of the memory has its own tests. Here there is always room.
    whole = SimpleNamespace(bodies=SimpleNamespace(for_one_client=2**30))
    state = {"share": SimpleNamespace(whole=whole, buffer=lambda n_bytes: None)}
    scope = {"type": "http", "headers": headers, "state": state}
    return asyncio.run(read_form(Request(scope, receive)))


FORM = body_of(
    ('name="subject"', "René".encode()), ('name="image"; filename="é.jpg"', b"\r\n-\xff")
)


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_a_form_is_the_same_however_it_is_split(piece):
    form = read(FORM, piece)
    assert form.texts == {"subject": "René"}
    assert (form.upload("image").filename, form.upload("image").content) == ("é.jpg", b"\r\n-\xff")


def test_a_form_cut_off_anywhere_is_refused():
    for length in range(len(FORM) - 2):
        with pytest.raises(InvalidRequest, match="cut off"):
            read(FORM[:length])


def test_a_file_needs_no_file_name():
    assert read(body_of(('name="image"', b"\xff"))).upload("image").content == b"\xff"


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([('name="subject"', b"Ren\xe9")], "not UTF-8"),
        ([('name="subject"', bytes(2**16 + 1))], "64 kB"),
        ([(f'name="field{n}"', b"") for n in range(33)], "too many"),
    ],
)
def test_text_is_strict_and_bounded(parts, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(body_of(*parts))


def test_a_large_photo_stays_off_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    photo = bytes(5 * 2**20)
    assert read(body_of(('name="image"; filename="a"', photo))).upload("image").content == photo


def test_a_photo_is_freed_without_waiting_for_the_garbage_collector():
    gc.disable()
    try:
        photo = weakref.ref(read(FORM).files[0].content)
        assert photo() is None
    finally:
        gc.enable()
