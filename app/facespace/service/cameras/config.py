"""The watcher's file. Its messages name a key and never a value, which may hold a password."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BaseModel, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails
from pydantic_core.core_schema import ValidationInfo

from facespace.errors import InvalidRequest, NotFound, Refusal
from facespace.service.cameras.events import EventType
from facespace.service.cameras.mqtt import Broker, broker_address
from facespace.service.cameras.outlets import Outlet
from facespace.service.cameras.topics import Topics
from facespace.service.cameras.watches import Watched, WatchPlan
from facespace.service.cameras.webhooks import Webhook, checked_url, key_of
from facespace.service.text.names import checked_text
from facespace.service.visits.scene import Viewing
from facespace.vision.video.framing import Framing
from facespace.vision.video.sources import SOURCE_KINDS, check_certificate, source_of, stream_of
from facespace.vision.video.zones import Zone

_MAX_BYTES = 2**20
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_ADDRESSES = ("source", "small_source", "url")
# Its `data` has the table's earlier keys, and its `context` the file's folder and the names so far.
_Key = ValidationInfo[dict[str, Any]]


def _accepted_by(check: Callable[[Any], object]) -> AfterValidator:
    def checked(value: object) -> object:
        check(value)
        return value

    return AfterValidator(checked)


def _camera_name(text: str, key: _Key) -> str:
    name = unicodedata.normalize("NFC", checked_text(text, "camera's name"))
    if "://" in name:
        raise InvalidRequest("A name is shown and stored, so it may not be an address.")
    if name in key.context["names"]:
        raise InvalidRequest("An earlier camera has the same name.")
    key.context["names"].add(name)
    return name


def _source(text: str, key: _Key) -> str:
    try:
        source_of(text, folder=key.context["folder"])
    except NotFound:  # its message may show the text
        raise InvalidRequest(f"It must be {SOURCE_KINDS}.") from None
    return text.strip()


def _small_source(text: str, key: _Key) -> str:
    scheme = urlsplit(key.data.get("source", "")).scheme
    if not (scheme and text.strip().lower().startswith(f"{scheme}://")):
        raise InvalidRequest("It must be an address with the same scheme as `source`.")
    return stream_of(text.strip(), None).address


def _certificate(path: Path, key: _Key) -> Path:
    folder: Path = key.context["folder"]
    address = key.data.get("source") or key.data.get("url", "")
    check_certificate(folder / path, urlsplit(address.strip()).scheme)
    return folder / path


_Certificate = Annotated[Path, Field(strict=False), AfterValidator(_certificate)]


class _Table(BaseModel, strict=True, extra="forbid"):
    @field_validator("*", mode="wrap")
    @classmethod
    def _read(cls, value: object, check: Callable[[Any], object], key: _Key) -> object:
        """Fill in a value's variables, and let pydantic note which key a refusal is about."""

        def from_environment(found: re.Match[str]) -> str:
            if not (text := os.environ.get(found[1])):
                raise InvalidRequest(f"The environment has no value for {found[1]}.")
            # A variable at the start of an address holds its scheme, and so is an address itself.
            is_part = key.field_name in _ADDRESSES and found.start() > 0
            return quote(os.fsencode(text), safe="") if is_part else text

        try:
            value = _VARIABLE.sub(from_environment, value) if isinstance(value, str) else value
            return check(value)
        except Refusal as refusal:
            raise ValueError(refusal.detail.rstrip(".")) from None


class _CameraTable(_Table):
    name: Annotated[str, AfterValidator(_camera_name)]
    source: Annotated[str, AfterValidator(_source)]
    small_source: Annotated[str, AfterValidator(_small_source)] | None = None
    zone: Annotated[list[list[float]], _accepted_by(Zone)] | None = None
    min_face_size: int | None = Field(None, ge=10, le=65_535)
    aspect: Annotated[str, _accepted_by(Framing)] | None = None
    rotate: Annotated[int, _accepted_by(lambda turn: Framing(rotate=turn))] | None = None
    certificate: _Certificate | None = None

    def watched(self, folder: Path) -> Watched:
        zone = Zone(self.zone) if self.zone else None
        viewing = Viewing(self.min_face_size, self.aspect, self.rotate, zone)
        small = stream_of(self.small_source, self.certificate) if self.small_source else None
        return Watched(self.name, source_of(self.source, self.certificate, folder), viewing, small)


class _WebhookTable(_Table):
    url: Annotated[str, _accepted_by(checked_url)]
    events: list[EventType] = Field(["member", "unknown", "camera"], min_length=1)
    picture: bool = False
    secret: Annotated[str, _accepted_by(key_of)] | None = None


class _Mqtt(_Table):
    url: Annotated[str, _accepted_by(broker_address)]
    picture: bool = False
    certificate: _Certificate | None = None
    discovery_prefix: str = Field("homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")


class _File(_Table):
    gallery: Annotated[str, AfterValidator(lambda name: checked_text(name, "gallery's name"))]
    mqtt: _Mqtt | None = None
    webhooks: list[_WebhookTable] = []
    cameras: list[_CameraTable] = Field(min_length=1)


_TABLES: dict[object, type[_Table]] = {
    "cameras": _CameraTable,
    "webhooks": _WebhookTable,
    "mqtt": _Mqtt,
}


def read(file: Path, usual_secret: Callable[[], str]) -> WatchPlan:
    """`usual_secret` is asked for a webhook that has none of its own."""
    given = _checked(file)
    cameras = [each.watched(file.parent) for each in given.cameras]
    outlets: list[Outlet] = []
    for number, hook in enumerate(given.webhooks, 1):
        label, secret = f"Webhook {number}", hook.secret or usual_secret()
        outlets.append(Webhook(label, hook.url, secret, hook.events, pictures=hook.picture))
    if mqtt := given.mqtt:
        topics = Topics(given.gallery, [each.name for each in cameras], mqtt.discovery_prefix)
        outlets.append(Broker(mqtt.url, mqtt.certificate, topics, pictures=mqtt.picture))
    return WatchPlan(given.gallery, cameras, outlets, persistent=True)


def _checked(file: Path) -> _File:
    with file.open("rb") as opened:
        content = opened.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InvalidRequest(f"{file}: It is over 1 MB, and so can't be a list of cameras.")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
        return _File.model_validate(document, context={"folder": file.parent, "names": set()})
    except UnicodeDecodeError:
        mistake = "It is not in UTF-8. Save it with that encoding."
    except tomllib.TOMLDecodeError as error:
        mistake = (
            f"It is not TOML: {error}. Text goes in straight quotes, and text with a backslash in "
            "single ones."
        )
    except ValidationError as invalid:
        # One mistake causes others, and a misspelt key comes after the key that it leaves missing.
        first = max(invalid.errors(), key=lambda error: error["type"] == "extra_forbidden")
        mistake = _mistake(first, document)
    # The command would show a name in backticks as its flag, but here it is a key.
    raise InvalidRequest(f"{file}: {mistake}".replace("`", "'"))


def _mistake(error: ErrorDetails, document: dict[str, Any]) -> str:
    kind, *rest = error["loc"]
    place = f"[{kind}], " if rest else ""
    if rest and isinstance(number := rest[0], int):
        table, rest = document[str(kind)][number], rest[1:]
        name = table.get("name") if kind == "cameras" and isinstance(table, dict) else None
        is_safe = isinstance(name, str) and name.strip() and "://" not in name
        place = f"{str(kind).title()[:-1]} {f'`{name}`' if is_safe else number + 1}, "
    key = str(rest[0] if rest else kind)
    detail = error["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    if error["type"] == "extra_forbidden":
        key, known = key if re.fullmatch(r"[\w -]+", key) else "...", _TABLES.get(kind, _File)
        detail = f"There is no such key here, only {', '.join(known.model_fields)}"
    elif error["type"] == "missing":
        detail = "It is missing"
    elif key in _TABLES:
        detail = "Put it under [mqtt]" if key == "mqtt" else f"Put each under [[{key}]]"
    return f"{place}key `{key}`: {detail}."
