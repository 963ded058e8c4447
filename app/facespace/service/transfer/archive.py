"""Zip files, read entry by entry in memory. Nothing is ever extracted to a path."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from facespace.errors import DamagedImage, InvalidRequest, TooLarge, UnsupportedImage
from facespace.service.transfer.folders import is_ignored

MAX_UPLOAD_BYTES = 2 * 2**30
MAX_UPLOADED_ENTRIES = 100_000
MAX_LOCAL_ENTRIES = 2_000_000
# An archive may unpack to this, or to twice its own size: photos hardly compress.
MAX_UNPACKED_BYTES = 4 * 2**30

_DIRECTORY_BYTES_PER_ENTRY = 400
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DEFLATE64 = 9
_UNICODE_PATH_FIELD = b"up"
_ANY_BYTES = "cp437"  # the format's default encoding, in which every byte is a character
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)


@dataclass(frozen=True)
class ListedFile:
    size: int
    read: Callable[[], bytes]


class _LimitedReader:
    """A stream that refuses a huge zip directory, which zipfile would turn into objects at once."""

    def __init__(self, stream: IO[bytes], max_entries: int) -> None:
        self._stream = stream
        self.max_entries: int | None = max_entries

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int = -1) -> bytes:
        if self.max_entries and size > self.max_entries * _DIRECTORY_BYTES_PER_ENTRY:
            raise _too_many(self.max_entries)
        return self._stream.read(size)


def _too_many(max_entries: int) -> TooLarge:
    return TooLarge(f"An archive may have {max_entries:,} entries at most. Split it.")


def list_archive(
    stream: IO[bytes], max_entries: int, encoding: str
) -> dict[PurePosixPath, ListedFile]:
    """The archive's files, once its limits are checked. `encoding` is for legacy names."""
    size = stream.seek(0, io.SEEK_END)
    check_encoding(encoding)
    archive = _open(stream, max_entries, encoding)

    entries = archive.infolist()
    if len(entries) > max_entries:
        raise _too_many(max_entries)
    if any(entry.compress_type == _DEFLATE64 for entry in entries):
        raise InvalidRequest(
            "The archive is compressed with Deflate64, as Windows does for large folders, and that "
            "can't be read here. Import the unpacked folder."
        )
    if sum(entry.file_size for entry in entries) > max(MAX_UNPACKED_BYTES, 2 * size):
        raise TooLarge(f"The archive unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Split it.")

    files: dict[PurePosixPath, ListedFile] = {}
    for number, entry in enumerate(entries):
        name = _unicode_name(archive, entry) or entry.filename
        name = name.replace("\\", "/")  # as PowerShell writes them
        path = PurePosixPath(name.lstrip("/"))
        if name.endswith("/") or not path.name:
            continue
        if path in files:  # a zip may hold one name twice
            path = path.with_name(f"{path.stem} ({number}){path.suffix}")
        files[path] = ListedFile(entry.file_size, partial(_read, archive, entry))
    return files


def _open(stream: IO[bytes], max_entries: int, encoding: str) -> zipfile.ZipFile:
    limited: Any = _LimitedReader(stream, max_entries)
    try:
        archive = zipfile.ZipFile(limited, metadata_encoding=encoding)
    except _DAMAGE as error:
        if isinstance(error, UnicodeError) and encoding != _ANY_BYTES:
            return _open_without_encoding(stream, max_entries, encoding)
        raise InvalidRequest(
            "The file is not a zip archive, or is cut off. Zip it again."
        ) from None
    limited.max_entries = None
    return archive


def _open_without_encoding(stream: IO[bytes], max_entries: int, tried: str) -> zipfile.ZipFile:
    """Open an archive if each name that can't be decoded is ignored, or also given in Unicode."""
    archive = _open(stream, max_entries, _ANY_BYTES)
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/")
        needed = not (name.endswith("/") or is_ignored(PurePosixPath(name)))
        if needed and not name.isascii() and not _unicode_name(archive, entry):
            raise InvalidRequest(
                f"The archive's file names are not in {tried}, and it doesn't say what they are "
                "in. Import it again with their `encoding`, such as cp850 (Windows in Western "
                "Europe), cp437 (in the US) or cp949 (in Korea), or import the unpacked folder. "
                "A CSV roster beside such an archive must be in UTF-8."
            )
    return archive


def check_encoding(encoding: str) -> None:
    with suppress(LookupError, ValueError):
        if b"a/1.jpg".decode(encoding) == "a/1.jpg":
            return
    raise InvalidRequest("There is no such `encoding`. Use one like utf-8, cp850 or cp1252.")


def _unicode_name(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> str | None:
    """The entry's name, if the archive itself gives it in UTF-8."""
    if entry.flag_bits & _UTF8_FLAG:
        return entry.filename
    # Info-ZIP, WinZip and WinRAR add it in an extra field, after a version and a checksum of the
    # legacy name. zipfile reads that field only from Python 3.12 on.
    legacy = entry.orig_filename.encode(archive.metadata_encoding, "replace")  # type: ignore[attr-defined]
    before, found, rest = entry.extra.partition(struct.pack("<BI", 1, zlib.crc32(legacy)))
    if found and before[-4:-2] == _UNICODE_PATH_FIELD:
        with suppress(UnicodeError):
            return rest[: int.from_bytes(before[-2:], "little") - len(found)].decode()
    return None


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise UnsupportedImage("The file is encrypted. Zip it without a password.")
    # zipfile bounds what it unpacks at once for these two only.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnsupportedImage("The file has an unusual compression. Zip it with plain Deflate.")
    try:
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)
    except (*_DAMAGE, OverflowError):
        raise DamagedImage("The archive's copy of the file is damaged. Zip it again.") from None
