"""Multipart forms. Not Starlette's, which would spool photos to disk."""

import io
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import IO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from facespace.api.bodies import MAX_REQUEST_BYTES, chunks
from facespace.api.workload import Place
from facespace.errors import InvalidRequest, TooLarge
from facespace.service.features.enrollable import MAX_FILE_BYTES, check_file_size
from facespace.service.runtime.names import clean_filename
from facespace.service.subjects.enrollment import Upload
from facespace.service.transfer.archive import MAX_UPLOAD_BYTES

MAX_FILES = 200
_MAX_TEXT_FIELDS = 32
_MAX_TEXT_BYTES = 64 * 2**10
_FRAMING_BYTES = 2**19


@dataclass
class _Part:
    name: str
    filename: str
    content: IO[bytes]


@dataclass
class Form:
    texts: dict[str, str] = field(default_factory=dict)
    files: list[_Part] = field(default_factory=list)

    def text(self, name: str) -> str:
        if name not in self.texts:
            raise InvalidRequest(f"The form field `{name}` is missing.")
        return self.texts[name]

    def whole_number(self, name: str) -> int | None:
        text = self.texts.get(name, "").strip()
        if text and not (text.isdecimal() and len(text) < 10):
            raise InvalidRequest(f"The form field `{name}` must be a whole number, from 0.")
        return int(text) if text else None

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
    request: Request, place: Place, file_fields: Collection[str] = ("image",), *, many: bool = False
) -> Form:
    """A form with images, held in memory: one for each file field, or `many`."""
    limit = MAX_REQUEST_BYTES if many else MAX_FILE_BYTES * len(file_fields) + _FRAMING_BYTES
    reader = _Reader(request, file_fields, io.BytesIO, check_file_size)
    async for chunk in chunks(request, limit, place):
        reader.feed(chunk)
    return reader.finish()


async def read_archive_form(request: Request, into: IO[bytes]) -> Form:
    """A form whose one file, `archive`, is written to a stream."""
    reader = _Reader(request, ["archive"], lambda: into, lambda _: None)
    async for chunk in chunks(request, MAX_UPLOAD_BYTES + _FRAMING_BYTES):
        reader.feed(chunk)
    form = reader.finish()
    if len(form.files) != 1:
        raise InvalidRequest("Send one zip file as `archive`. With curl, add -F archive=@FILE.zip.")
    return form


class _Reader:
    def __init__(
        self,
        request: Request,
        file_fields: Collection[str],
        new_file: Callable[[], IO[bytes]],
        check_size: Callable[[int], None],
    ) -> None:
        self._file_fields = file_fields
        self._new_file = new_file
        self._check_size = check_size
        self._form = Form()
        self._header_name = self._header_value = self._disposition = b""
        self._part = _Part("", "", io.BytesIO())
        self._complete = False
        media_type, options = parse_options_header(request.headers.get("content-type"))
        if media_type != b"multipart/form-data" or not options.get(b"boundary"):
            field_name = next(iter(file_fields))
            raise InvalidRequest(
                f"The body must be multipart/form-data. With curl, use -F {field_name}=@FILE."
            )
        try:
            self._parser = MultipartParser(
                options[b"boundary"],
                {
                    "on_header_field": self._on_header_name,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part_start,
                    "on_part_data": self._on_data,
                    "on_part_end": self._on_part_end,
                    "on_end": self._on_end,
                },
            )
        except FormParserError:
            raise _malformed() from None

    def feed(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed() from None

    def finish(self) -> Form:
        # The parser's callbacks point back here; a cycle would keep the photos until a collection.
        del self._parser
        if not self._complete:
            raise _malformed()
        return self._form

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _on_part_start(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        name = options.get(b"name", b"").decode(errors="replace")
        filename = options.get(b"filename", b"").decode(errors="replace")
        if name in self._file_fields:
            if len(self._form.files) == MAX_FILES:
                raise TooLarge(f"A request may hold {MAX_FILES} files at most. Import a zip.")
            self._part = _Part(name, filename, self._new_file())
            self._form.files.append(self._part)
        elif filename:
            fields = " and ".join(f"`{each}`" for each in self._file_fields)
            raise InvalidRequest(f"A file came in the wrong form field. Send it as {fields}.")
        elif name in self._form.texts or len(self._form.texts) == _MAX_TEXT_FIELDS:
            raise InvalidRequest("The form repeats a text field, or has too many.")
        else:
            self._part = _Part(name, "", io.BytesIO())

    def _on_data(self, data: bytes, start: int, end: int) -> None:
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

    def _on_part_end(self) -> None:
        if self._part.name not in self._file_fields:
            try:
                self._form.texts[self._part.name] = _bytes_of(self._part).decode()
            except UnicodeDecodeError:
                raise InvalidRequest("A text field is not UTF-8. Send text in UTF-8.") from None

    def _on_end(self) -> None:
        self._complete = True


def _malformed() -> InvalidRequest:
    return InvalidRequest("The multipart body is malformed or cut off. Send the request again.")
