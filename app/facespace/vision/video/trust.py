"""Whether a camera is the one that was meant, and why it refuses a password."""

import re
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

from facespace.errors import Forbidden, Unauthorized
from facespace.vision.video.sources import ANSWER_SECONDS, CameraSource

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


def connect_securely(host: str, port: int, certificate: Path | None) -> ssl.SSLSocket:
    """A certificate must name its host, unless it is the very one that the user gave."""

    def handshake(*, by_name: bool) -> ssl.SSLSocket:
        with socket.create_connection((host, port), ANSWER_SECONDS) as plain:
            return _context(certificate, by_name).wrap_socket(plain, server_hostname=host)

    try:
        if certificate:
            secured = handshake(by_name=False)
            if secured.getpeercert(binary_form=True) in _contents(certificate):
                return secured
            secured.close()
        return handshake(by_name=True)
    except ssl.SSLCertVerificationError as error:
        fault = error.verify_message.rstrip(".")
        raise Forbidden(
            f"The certificate of {host}:{port} can't be trusted: {fault}. "
            "If it is the camera's own, save it as a PEM file and give it as `certificate`."
        ) from None


@contextmanager
def checked_rtsps(source: CameraSource) -> Iterator[tuple[str, dict[str, str]]]:
    """An address and options with which FFmpeg reaches only the camera that was meant."""
    parts = urlsplit(source.address)
    with _connect(source) as secured:
        if source.certificate:
            # FFmpeg insists on a host's name, which many a camera's own certificate lacks. So it
            # is lent the connection that was checked here.
            with socket.create_server(("127.0.0.1", 0)) as door:
                login = "".join(parts.netloc.rpartition("@")[:2])
                place = f"{login}127.0.0.1:{door.getsockname()[1]}"
                threading.Thread(target=_relay, args=(door, secured), daemon=True).start()
                yield parts._replace(scheme="rtsp", netloc=place).geturl(), {}
            return
    # FFmpeg checks its own connection again, but could not have said what is wrong.
    options = {
        "protocol_whitelist": "rtp,udp,tcp,tls",
        "tls_verify": "1",
        "verifyhost": parts.hostname or "",
    }
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    yield source.address, options


def _relay(door: socket.socket, secured: socket.socket) -> None:
    """Joins the first caller to the camera, until either hangs up."""
    with suppress(OSError, ValueError):  # the latter if a socket is closed meanwhile
        door.settimeout(ANSWER_SECONDS)
        with door.accept()[0] as caller:
            door.close()
            secured.setblocking(False)
            while True:
                for ready in select.select([caller, secured], [], [])[0]:
                    with suppress(ssl.SSLWantReadError):
                        if not (content := ready.recv(65536)):
                            return
                        (secured if ready is caller else caller).sendall(content)


def last_rtsp_challenge(source: CameraSource) -> str:
    """How the camera asks for a password. None is sent, so this counts as no wrong try."""
    parts = urlsplit(source.address)
    request = f"DESCRIBE {source.label}{quote(parts.path)} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
    challenge = ""
    with suppress(OSError), _connect(source) as connection, connection.makefile("rb") as answer:
        connection.sendall(request.encode())
        while line := answer.readline(4096).decode("latin-1").strip():
            name, _, value = line.partition(":")
            if name.lower() == "www-authenticate":
                challenge = value
    return challenge


def needs_other_digest(challenge: str) -> bool:
    return bool(re.search(r'algorithm\s*=\s*"?SHA', challenge, re.IGNORECASE))


def password_refusal(source: CameraSource, challenge: str) -> Unauthorized:
    if needs_other_digest(challenge):
        return Unauthorized(
            f"{source.label} asks for a SHA-256 digest of the password, which can't be sent. "
            "In the camera's settings, choose MD5 as the only digest algorithm."
        )
    return Unauthorized(f"{source.label} refused the user's name or password.")


def _connect(source: CameraSource) -> socket.socket:
    parts = urlsplit(source.address)
    if parts.scheme == "rtsps":
        return connect_securely(parts.hostname or "", parts.port or 322, source.certificate)
    return socket.create_connection((parts.hostname, parts.port or 554), ANSWER_SECONDS)


@cache
def _context(certificate: Path | None, by_name: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = by_name
    if certificate is None:
        context.load_default_certs()
    else:
        # A camera's own may have been signed by its maker, whose certificate nobody has.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=b"".join(_contents(certificate)))
    return context


@cache
def _contents(certificate: Path) -> list[bytes]:
    return [
        ssl.PEM_cert_to_DER_cert(each) for each in _PEM.findall(certificate.read_text("latin-1"))
    ]
