"""Multipart forms, read within limits and without putting a photo on disk."""

import io
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO, cast
from urllib.parse import parse_qsl

from pydantic import TypeAdapter, ValidationError
from python_multipart.multipart import parse_options_header
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from facespace.api.bodies import ANY_BYTES, MAX_REQUEST_BYTES, chunks, media_type_of, read_body
from facespace.api.options import FORM_MEDIA_TYPE, require_known
from facespace.errors import InvalidRequest, TooLarge
from facespace.service.features.enrollable import MAX_FILE_BYTES, check_file_size
from facespace.service.subjects.enrollment import Upload
from facespace.service.text.names import clean_filename
from facespace.service.transfer.archive import MAX_UPLOAD_BYTES, ListedFile
from facespace.service.transfer.rosters.reading import MAX_ROSTER_BYTES

MAX_FILES = 200
_MAX_TEXT_FIELDS = 32
_MAX_TEXT_BYTES = 64 * 2**10
_FRAMING_BYTES = 2**19
_FLAG = TypeAdapter(bool)


@dataclass
class _Part:
    name: str
    filename: str
    content: IO[bytes]


@dataclass
class Form:
    texts: dict[str, str] = field(default_factory=dict)
    files: list[_Part] = field(default_factory=list)
    spooled: list[ListedFile] = field(default_factory=list)

    def text(self, name: str) -> str:
        if name not in self.texts:
            raise InvalidRequest(f"The form field `{name}` is missing.")
        return self.texts[name]

    def whole_number(self, name: str) -> int | None:
        text = self.texts.get(name, "").strip()
        if text and not (text.isdecimal() and len(text) < 10):
            raise InvalidRequest(f"The form field `{name}` must be a whole number, from 0.")
        return int(text) if text else None

    def flag(self, name: str) -> bool:
        try:
            return _FLAG.validate_python(self.texts.get(name, "").strip() or False)
        except ValidationError:
            raise InvalidRequest(f"The form field `{name}` must be `true` or `false`.") from None

    def has_file(self, name: str) -> bool:
        return any(part.name == name for part in self.files)

    def uploads(self, name: str) -> list[Upload]:
        if not self.has_file(name):
            raise InvalidRequest(f"The form has no file `{name}`. With curl, add -F {name}=@FILE.")
        return [Upload(each.filename, _bytes_of(each)) for each in self.files if each.name == name]

    def upload(self, name: str) -> Upload:
        first, *others = self.uploads(name)
        if others:
            raise InvalidRequest(f"Send just one file as `{name}`.")
        return first


def _bytes_of(part: _Part) -> bytes:
    assert isinstance(part.content, io.BytesIO)
    return part.content.getvalue()


async def read_form(
    request: Request, file_fields: Collection[str] = ("image",), *, many: bool = False
) -> Form:
    """A form with images, held in memory: one for each file field, or `many`."""
    limit = MAX_REQUEST_BYTES if many else MAX_FILE_BYTES * len(file_fields) + _FRAMING_BYTES
    body = chunks(request, limit)
    return await _FormParser(request, body, file_fields, io.BytesIO, check_file_size).form()


async def read_recording_form(request: Request) -> Form:
    """A form with frames as `image`, or a clip as `video`, which may fill the whole request."""
    body = chunks(request, MAX_REQUEST_BYTES)
    return await _FormParser(request, body, ["image", "video"], io.BytesIO, lambda _: None).form()


async def read_photo(request: Request) -> bytes:
    """One photo, which is the whole body or the form's `image`."""
    media_type = media_type_of(request)
    if media_type == FORM_MEDIA_TYPE:
        return (await read_form(request)).upload("image").content
    if media_type.startswith("image/") or media_type == ANY_BYTES:
        return await read_body(request, MAX_FILE_BYTES)
    raise InvalidRequest(
        "Send the photo as multipart/form-data (with curl, -F image=@FILE), or as the whole body, "
        "with the Content-Type image/* or application/octet-stream."
    )


async def refuse_any_field(request: Request) -> None:
    """For a route that takes no body."""
    media_type = media_type_of(request)
    if media_type == FORM_MEDIA_TYPE:
        await read_form(request, file_fields=())
    elif media_type == "application/x-www-form-urlencoded":
        for name, _ in parse_qsl((await read_body(request, _MAX_TEXT_BYTES)).decode("latin-1")):
            require_known("form field", name, ())


async def read_archive_form(request: Request, into: IO[bytes]) -> Form:
    """A form whose file `archive` is written to a stream. A `roster` is held in memory."""
    form = await read_spooled_form(request, into, "archive", "roster")
    if len(form.spooled) != 1:
        raise InvalidRequest("Send one zip file as `archive`. With curl, add -F archive=@FILE.zip.")
    return form


async def read_spooled_form(request: Request, into: IO[bytes], spooled: str, held: str) -> Form:
    """A form whose files `spooled` are written to a stream in turn. `held` stays in memory."""
    body = chunks(request, MAX_UPLOAD_BYTES + _FRAMING_BYTES, in_memory=False)
    return await _SpoolingFormParser(request, body, into, spooled, held).form()


class _FormParser(MultiPartParser):
    """Starlette's parser, except for where parts go.

    Left alone, it spools large files to disk, reads text that is not UTF-8 as Latin-1, and
    accepts a body that is cut off.
    """

    def __init__(
        self,
        request: Request,
        body: AsyncIterator[bytes],
        file_fields: Collection[str],
        new_file: Callable[[], IO[bytes]],
        check_size: Callable[[int], None],
    ) -> None:
        super().__init__(request.headers, cast(AsyncGenerator[bytes, None], body))
        self._file_fields = file_fields
        # CompreFace's routes declare none, since their clients rely on extra ones being ignored.
        self._declared: Collection[str] | None = getattr(request.state, "form_fields", None)
        self._new_file = new_file
        self._check_size = check_size
        self._form = Form()
        self._complete = False

    async def form(self) -> Form:
        media_type, options = parse_options_header(self.headers.get("content-type"))
        if media_type != b"multipart/form-data" or not options.get(b"boundary"):
            field_name = next(iter(self._file_fields), "image")
            raise InvalidRequest(
                f"The body must be multipart/form-data. With curl, use -F {field_name}=@FILE."
            )
        with suppress(MultiPartException):
            await self.parse()
            if self._complete:
                return self._form
        raise InvalidRequest("The multipart body is malformed or cut off. Send the request again.")

    def on_headers_finished(self) -> None:
        options = parse_options_header(self._current_part.content_disposition)[1]
        name = options.get(b"name", b"").decode(errors="replace")
        filename = options.get(b"filename", b"").decode(errors="replace")
        if self._declared is not None:
            require_known("form field", name, self._declared)
        # The field's name decides what is a file, because some clients send no file name.
        if name in self._file_fields:
            if len(self._form.files) == MAX_FILES:
                raise TooLarge(f"A request may hold {MAX_FILES} files at most. Send it in parts.")
            self._part = _Part(name, filename, self._new_file())
            self._form.files.append(self._part)
        elif filename:
            fields = " and ".join(f"`{each}`" for each in self._file_fields)
            raise InvalidRequest(f"A file came in the wrong form field. Send it as {fields}.")
        elif name in self._form.texts or len(self._form.texts) == _MAX_TEXT_FIELDS:
            raise InvalidRequest("The form repeats a text field, or has too many.")
        else:
            self._part = _Part(name, "", io.BytesIO())

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        part = self._part
        size = part.content.tell() + end - start
        if part.name in self._file_fields:
            try:
                self._check_size(size)
            except TooLarge as refusal:
                raise refusal.about_file(clean_filename(part.filename)) from None
        elif size > _MAX_TEXT_BYTES:
            raise InvalidRequest(f"A text field may have {_MAX_TEXT_BYTES >> 10} kB at most.")
        part.content.write(memoryview(data)[start:end])

    def on_part_end(self) -> None:
        if self._part.name not in self._file_fields:
            try:
                self._form.texts[self._part.name] = _bytes_of(self._part).decode()
            except UnicodeDecodeError:
                raise InvalidRequest("A text field is not UTF-8. Send text in UTF-8.") from None

    def on_end(self) -> None:
        self._complete = True


class _SpoolingFormParser(_FormParser):
    def __init__(
        self, request: Request, body: AsyncIterator[bytes], into: IO[bytes], spooled: str, held: str
    ) -> None:
        super().__init__(request, body, [spooled, held], io.BytesIO, lambda _: None)
        self._share = request.state.share
        self._into, self._spooled, self._held = into, spooled, held

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if self._part.name == self._spooled:
            self._part.content, self._start = self._into, self._into.tell()

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._part.name == self._held:
            if self._part.content.tell() + end - start > MAX_ROSTER_BYTES:
                most = MAX_ROSTER_BYTES >> 20
                raise TooLarge(f"The file `{self._held}` may have {most} MB. Send a smaller one.")
            self._share.buffer(end - start)
        super().on_part_data(data, start, end)

    def on_part_end(self) -> None:
        super().on_part_end()
        if self._part.name == self._spooled:
            size = self._into.tell() - self._start
            self._form.spooled.append(ListedFile(size, partial(self._read, self._start, size)))

    def _read(self, start: int, size: int) -> bytes:
        self._into.seek(start)
        return self._into.read(size)
