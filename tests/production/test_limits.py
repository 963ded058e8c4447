"""Refusals that must come early. The raw requests never send the rest of their bodies."""

import http.client
import json
import socket
import struct
import zlib

import pytest

from facespace.api.forms import MAX_FILES
from tests.support.api import Gallery, refusal
from tests.support.photos import pattern
from tests.support.server import ADMIN_KEY, Server

MB = 2**20
FILE_START = b'--b\r\nContent-Disposition: form-data; name="image"; filename="big.jpg"\r\n\r\n'


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limits") / "data", arguments=["--workers", "1"]) as server:
        yield Gallery.of_patterns(server.client, 1)


def begin(gallery, route, framing, key=ADMIN_KEY):
    address = gallery.client.base_url
    connection = socket.create_connection((address.host, address.port), timeout=120)
    connection.sendall(
        f"POST /v1/galleries/{gallery.name}/{route} HTTP/1.1\r\nHost: test\r\nX-API-Key: {key}\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\n{framing}\r\n\r\n".encode()
    )
    return connection


def send_chunk(connection, data):
    connection.sendall(b"%x\r\n%s\r\n" % (len(data), data))


def problem_on(connection):
    with connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        return json.load(response)


@pytest.mark.parametrize(
    ("route", "megabytes"),
    [("identify", 51), ("verify", 51), ("enroll", 201), ("import", 2049), ("train", 2)],
)
def test_a_declared_length_past_the_limit_is_refused_before_any_byte(gallery, route, megabytes):
    problem = problem_on(begin(gallery, route, f"Content-Length: {megabytes * MB}"))
    assert (problem["status"], problem["code"]) == (413, "too_large")


def test_a_wrong_key_is_refused_before_any_byte(gallery):
    assert problem_on(begin(gallery, "enroll", f"Content-Length: {MB}", key="x"))["status"] == 401


@pytest.mark.parametrize(
    ("route", "files", "megabytes"), [("enroll", 1, 51), ("enroll", 5, 41), ("train", 1, 2)]
)
def test_a_body_without_a_length_is_refused_as_it_passes_the_limit(
    gallery, route, files, megabytes
):
    connection = begin(gallery, route, "Transfer-Encoding: chunked")
    for _ in range(files):
        send_chunk(connection, FILE_START)
        for _ in range(megabytes):
            send_chunk(connection, bytes(MB))
        send_chunk(connection, b"\r\n")
    assert problem_on(connection)["code"] == "too_large"


def test_a_file_at_the_limit_is_read(gallery):
    assert gallery.who(pattern(0, 5).ljust(50 * MB, b"\0")) == "p0"


def test_too_many_files_or_pixels_are_refused(gallery):
    assert refusal(gallery.enroll("Ada", *[pattern(1)] * (MAX_FILES + 1))) == (413, "too_large")
    header = b"IHDR" + struct.pack(">IIBBBBB", 9000, 9000, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header))
    assert refusal(gallery.send("identify", png + b"\0\0\0\0IDAT")) == (413, "too_large")
