"""Zip files, read entry by entry in memory. Nothing is ever extracted to a path."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from facespace.errors import DamagedImage, InvalidRequest, TooLarge, UnsupportedImage
from facespace.service.transfer.folders import is_litter

MAX_UPLOAD_BYTES = 2 * 2**30
MAX_UPLOADED_ENTRIES = 100_000
MAX_LOCAL_ENTRIES = 2_000_000
# An archive may unpack to this, or to twice its own size: photos hardly compress.
MAX_UNPACKED_BYTES = 4 * 2**30

_DIRECTORY_BYTES_PER_ENTRY = 400
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_UNICODE_PATH_FIELD = b"up"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)


@dataclass(frozen=True)
class File:
    size: int
    read: Callable[[], bytes]


class _Guarded:
    """zipfile reads an archive's whole directory in one call, and builds an object an entry."""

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


def list_archive(stream: IO[bytes], max_entries: int, encoding: str) -> dict[PurePosixPath, File]:
    """The archive's files, once its limits are checked. `encoding` is for names it leaves open."""
    size = stream.seek(0, io.SEEK_END)
    guarded: Any = _Guarded(stream, max_entries)
    try:
        archive = zipfile.ZipFile(guarded)
    except _DAMAGE:
        raise InvalidRequest(
            "The file is not a zip archive, or is cut off. Zip it again."
        ) from None
    guarded.max_entries = None

    entries = archive.infolist()
    if len(entries) > max_entries:
        raise _too_many(max_entries)
    if sum(entry.file_size for entry in entries) > max(MAX_UNPACKED_BYTES, 2 * size):
        raise TooLarge(f"The archive unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Split it.")

    files: dict[PurePosixPath, File] = {}
    for number, entry in enumerate(entries):
        if entry.filename.endswith("/"):
            continue
        name = _name_of(entry, encoding).replace("\\", "/")  # as PowerShell writes them
        path = PurePosixPath(name.lstrip("/"))
        if name.endswith("/") or not path.name:
            continue
        if path in files:  # a zip may hold one name twice
            path = path.with_name(f"{path.stem} ({number}){path.suffix}")
        files[path] = File(entry.file_size, partial(_read, archive, entry))
    return files


def _name_of(entry: zipfile.ZipInfo, encoding: str) -> str:
    if entry.flag_bits & _UTF8_FLAG:
        return entry.filename
    raw = entry.orig_filename.encode("cp437")  # which zipfile took it for, without loss
    # Info-ZIP, WinZip and WinRAR add the name in UTF-8, after a version and a checksum of `raw`.
    before, found, rest = entry.extra.partition(struct.pack("<BI", 1, zlib.crc32(raw)))
    if found and before[-4:-2] == _UNICODE_PATH_FIELD:
        length = int.from_bytes(before[-2:], "little") - len(found)
        raw, encoding = rest[:length], "utf-8"
    try:
        return raw.decode(encoding)
    except UnicodeError:
        if is_litter(PurePosixPath(entry.filename.replace("\\", "/"))):
            return entry.filename
        raise InvalidRequest(
            f"The archive's file names are not in {encoding}, and it doesn't say what they are in. "
            "Import it again with their encoding, such as cp850 (Windows in Western Europe), cp437 "
            "(in the US) or cp949 (in Korea), or import the unpacked folder."
        ) from None
    except (LookupError, ValueError):
        raise InvalidRequest("There is no such `encoding`. Use one like utf-8 or cp949.") from None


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
