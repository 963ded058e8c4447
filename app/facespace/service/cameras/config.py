"""The watcher's file. Its messages name a key and never a value, which may hold a password."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from facespace.errors import InvalidRequest, NotFound, Refusal
from facespace.service.cameras import webhooks
from facespace.service.cameras.events import USUAL_EVENTS, EventType
from facespace.service.cameras.mqtt import Broker, BrokerAddress
from facespace.service.cameras.outlets import Outlet
from facespace.service.cameras.topics import Topics
from facespace.service.cameras.watches import Plan, Watched
from facespace.service.text.names import checked_text
from facespace.service.visits.scene import Viewing
from facespace.vision.video.framing import Framing
from facespace.vision.video.sources import SOURCE_KINDS, CameraSource, check_certificate, source_of
from facespace.vision.video.zones import Zone

Checked = TypeVar("Checked")

_MAX_BYTES = 2**20
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_ADDRESSES = ("source", "small_source", "url")


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _expanded(cls, value: object, key: ValidationInfo) -> object:
        def from_environment(found: re.Match[str]) -> str:
            if not (text := os.environ.get(found[1])):
                raise ValueError(f"The environment has no value for {found[1]}")
            # A variable at the start of an address holds its scheme, and so is an address itself.
            is_part = key.field_name in _ADDRESSES and found.start() > 0
            return quote(os.fsencode(text), safe="") if is_part else text

        return _VARIABLE.sub(from_environment, value) if isinstance(value, str) else value


class _Camera(_Table):
    name: str
    source: str
    small_source: str | None = None
    zone: list[list[float]] | None = None
    min_face_size: int | None = Field(None, ge=10, le=65_535)
    aspect: str | None = None
    rotate: int | None = None
    certificate: str | None = None


class _Webhook(_Table):
    url: str
    events: list[EventType] = Field(list(USUAL_EVENTS), min_length=1)
    picture: bool = False
    secret: str | None = None


class _Mqtt(_Table):
    url: str
    picture: bool = False
    certificate: str | None = None
    discovery_prefix: str = Field("homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")


class _File(_Table):
    gallery: str
    mqtt: _Mqtt | None = None
    webhooks: list[_Webhook] = []
    cameras: list[_Camera] = Field(min_length=1)


_TABLES: dict[object, type[_Table]] = {"cameras": _Camera, "webhooks": _Webhook, "mqtt": _Mqtt}


def read(file: Path, usual_secret: Callable[[], str]) -> Plan:
    """`usual_secret` is asked for a webhook that has none of its own."""
    with _about(str(file)):
        document = _parsed(file)
        try:
            given = _File.model_validate(document)
        except ValidationError as invalid:
            mistakes = (_mistake(each, document) for each in invalid.errors())
            raise InvalidRequest(" ".join(dict.fromkeys(mistakes))) from None
        cameras: list[Watched] = []
        for place, camera in enumerate(given.cameras):
            with _about(_table_name(document, "cameras", place), ", "):
                cameras.append(_watched(camera, file.parent, cameras))
        outlets: list[Outlet] = []
        for place, webhook in enumerate(given.webhooks):
            with _about(label := _table_name(document, "webhooks", place), ", "):
                _key("url", webhooks.checked_url, webhook.url)
                if webhook.secret is not None:
                    _key("secret", webhooks.key_of, webhook.secret)
            secret = webhook.secret or usual_secret()
            outlets.append(
                webhooks.Webhook(
                    label, webhook.url, secret, webhook.events, pictures=webhook.picture
                )
            )
        gallery = _key("gallery", checked_text, given.gallery, "gallery's name")
        if mqtt := given.mqtt:
            topics = Topics(gallery, [each.name for each in cameras], mqtt.discovery_prefix)
            with _about("[mqtt]", ", "):
                address = _key("url", BrokerAddress.of, mqtt.url)
                certificate = _certificate(mqtt.certificate, file.parent, address.scheme)
            outlets.append(Broker(address, certificate, topics, pictures=mqtt.picture))
    return Plan(gallery, cameras, outlets, persistent=True)


def _parsed(file: Path) -> dict[str, Any]:
    with file.open("rb") as opened:
        content = opened.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InvalidRequest("It is over 1 MB, and so can't be a list of cameras.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidRequest("It is not in UTF-8. Save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidRequest(
            f"It is not TOML: {error}. Text goes in straight quotes, and text with a backslash in "
            "single ones."
        ) from None


def _watched(camera: _Camera, folder: Path, earlier: list[Watched]) -> Watched:
    name = _key("name", _camera_name, camera.name, earlier)
    source = _key("source", _source, camera.source, folder)
    scheme = "" if isinstance(source, Path) else source.scheme
    if certificate := _certificate(camera.certificate, folder, scheme):
        source = _source(camera.source, folder, certificate)
    small = None
    if camera.small_source is not None:
        small = _key("small_source", _second_stream, camera.small_source, scheme, certificate)
    _key("aspect", Framing, camera.aspect)
    _key("rotate", Framing, None, camera.rotate)
    zone = None if camera.zone is None else _key("zone", Zone, camera.zone)
    viewing = Viewing(camera.min_face_size, camera.aspect, camera.rotate, zone)
    return Watched(name, source, viewing, small)


def _camera_name(text: str, earlier: list[Watched]) -> str:
    name = unicodedata.normalize("NFC", checked_text(text, "camera's name"))
    if "://" in name:
        raise InvalidRequest("A name is shown and stored, so it may not be an address.")
    if any(each.name == name for each in earlier):
        raise InvalidRequest("An earlier camera has the same name.")
    return name


def _source(text: str, folder: Path, certificate: Path | None = None) -> CameraSource | Path:
    try:
        return source_of(text, certificate, folder)
    except NotFound:  # its message may show the text
        raise InvalidRequest(f"It must be {SOURCE_KINDS}.") from None


def _second_stream(text: str, scheme: str, certificate: Path | None) -> CameraSource:
    if scheme and text.strip().lower().startswith(f"{scheme}://"):
        small = source_of(text, certificate)
        assert isinstance(small, CameraSource)
        return small
    raise InvalidRequest("It must be an address with the same scheme as `source`, such as rtsp://.")


def _certificate(text: str | None, folder: Path, scheme: str) -> Path | None:
    if text is None:
        return None
    _key("certificate", check_certificate, folder / text, scheme)
    return folder / text


def _key(key: str, check: Callable[..., Checked], *arguments: object) -> Checked:
    with _about(f"key `{key}`"):
        return check(*arguments)


@contextmanager
def _about(place: str, joint: str = ": ") -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        # The command would show a name in backticks as its flag, but here it is a key.
        raise InvalidRequest(f"{place}{joint}{refusal.detail}".replace("`", "'")) from None


def _table_name(document: dict[str, Any], kind: str, place: int) -> str:
    table = document[kind][place]
    name = table.get("name") if kind == "cameras" and isinstance(table, dict) else None
    shown = isinstance(name, str) and name.strip() and "://" not in name
    return f"{kind.title().removesuffix('s')} {f'`{name}`' if shown else place + 1}"


def _mistake(error: ErrorDetails, document: dict[str, Any]) -> str:
    table, (key, *rest) = "", error["loc"]
    known = (_TABLES.get(key, _File) if rest else _File).model_fields
    if rest and isinstance(rest[0], int):
        table, rest = f"{_table_name(document, str(key), rest[0])}, ", rest[1:]
    elif rest:
        table = f"[{key}], "
    key = rest[0] if rest else key
    detail = error["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    if error["type"] == "extra_forbidden":
        key = key if re.fullmatch(r"[\w -]+", str(key)) else "..."
        detail = f"There is no such key here, only {', '.join(known)}"
    elif error["type"] == "missing":
        detail = "It is missing"
    elif key in _TABLES:
        detail = "Put it under [mqtt]" if key == "mqtt" else f"Put each under [[{key}]]"
    return f"{table}key `{key}`: {detail}."
