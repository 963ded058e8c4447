"""How many frames an MP4 or MOV file claims, read before FFmpeg opens it.

FFmpeg builds its index of frames from those claims alone, so a file of 2 kB can make it take
gigabytes. It is lenient about how boxes nest, so they are found here by their names, not by a walk.
A title may hold the same letters. Such boxes are blanked, for FFmpeg too, so no claim hides in one.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import IO, cast

import numpy as np

from facespace.errors import DamagedVideo, TooLarge, UnsupportedVideo

_MAX_HEADER_BYTES = 32 * 2**20
_MAX_BOXES = 100_000
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot", b"styp", b"moof")
# Boxes that may hold any text, each with the bytes at its start that are needed.
_TEXTS = {b"udta": 0, b"meta": 0, b"uuid": 0, b"free": 0, b"skip": 0, b"hdlr": 24}
_PARENTS = (b"moov", b"trak", b"mdia")
# After the name and the flags of a box that lists frames, their count.
_FRAME_COUNTS = re.compile(rb"(?:stsz.{8}|stz2.{8})(.{4})", re.DOTALL)
_FRAGMENT_COUNTS = re.compile(rb"trun.{4}(.{4})", re.DOTALL)
_CHUNK_COUNTS = re.compile(rb"(?:stco|co64).{4}(.{4})", re.DOTALL)
_CHUNK_TABLES = re.compile(rb"stsc.{4}(.{4})", re.DOTALL)
# Uncompressed sound has one duration of 1 for all its samples, and is indexed by groups of them.
_RAW_SOUND = re.compile(rb"stts.{4}\0\0\0\x01.{4}\0\0\0\x01", re.DOTALL)
_LEAST_GROUP = 160
_TRACK_KINDS = re.compile(rb"hdlr.{8}(soun|vide)", re.DOTALL)


def is_mp4(start: bytes) -> bool:
    return start[4:8] in _FIRST_BOXES


def checked(file: IO[bytes]) -> tuple[IO[bytes], int]:
    """The file as FFmpeg is to read it, and the frames that it claims, of picture and sound."""
    end = file.seek(0, 2)
    boxes = list(islice(_boxes(file, 0, end, _PARENTS), _MAX_BOXES))
    texts = [(body + _TEXTS[name], stop) for name, body, stop in boxes if name in _TEXTS]
    blanked = cast(IO[bytes], _Blanked(file, [span for span in texts if span[0] < span[1]]))
    # The header is all that lies between the frames themselves.
    edges = [0, *(at for name, body, stop in boxes if name == b"mdat" for at in (body, stop))]
    spans = list(zip(edges[::2], [*edges[1::2], end], strict=True))
    if len(boxes) == _MAX_BOXES or sum(stop - start for start, stop in spans) > _MAX_HEADER_BYTES:
        raise TooLarge("The clip's header is too large to be read. Cut the clip into parts.")
    header = b"".join(blanked.read(stop - blanked.seek(start)) for start, stop in spans)
    if b"dcom" in header and b"cmvd" in header:
        raise UnsupportedVideo(
            "The clip's header is compressed, as in old QuickTime. "
            "Convert it with: ffmpeg -i FILE -c copy clip.mov"
        )
    return blanked, _total(_FRAGMENT_COUNTS, header) + sum(map(_of_track, header.split(b"trak")))


class _Blanked:
    """A file in which some spans read as zeros. They are in order, and don't overlap."""

    def __init__(self, file: IO[bytes], spans: list[tuple[int, int]]) -> None:
        self._file, self._spans = file, spans
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        place, content = self.tell(), bytearray(self._file.read(size))
        first = bisect_right(self._spans, place, key=lambda span: span[1])
        last = bisect_right(self._spans, place + len(content), key=lambda span: span[0])
        for start, stop in self._spans[first:last]:
            start, stop = max(0, start - place), min(len(content), stop - place)
            content[start:stop] = bytes(stop - start)
        return bytes(content)


def _boxes(
    file: IO[bytes], place: int, end: int, parents: tuple[bytes, ...]
) -> Iterator[tuple[bytes, int, int]]:
    """Each box's name, and where its body starts and stops."""
    while place + 8 <= end:
        file.seek(place)
        size, name, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        body, size = (place + 16, long_size) if size == 1 else (place + 8, size)
        place = min(place + size, end) if place + size >= body else end
        if name in parents[:1]:
            yield from _boxes(file, body, place, parents[1:])
        # Only outside any other box is FFmpeg sure to skip the frames.
        yield (name if name != b"mdat" or parents == _PARENTS else b""), min(body, place), place


def _of_track(track: bytes) -> int:
    is_sound = _TRACK_KINDS.findall(track) == [b"soun"]
    by_groups = 0
    if _RAW_SOUND.search(track):
        chunks = _total(_CHUNK_COUNTS, track)
        by_groups = chunks * (1 + _largest_chunk(track) // _LEAST_GROUP)
        if is_sound and track.count(b"stts") == 1:
            return by_groups
    return by_groups + _total(_FRAME_COUNTS, track)


def _largest_chunk(track: bytes) -> int:
    """A table's rows have three numbers, of which the second is the samples in a chunk."""
    table = _CHUNK_TABLES.search(track)
    if table is None or track.count(b"stsc") > 1:
        raise DamagedVideo("The clip's header is corrupt. Save a new copy from the original.")
    rows = min(int.from_bytes(table[1]), (len(track) - table.end()) // 12)
    return int(np.frombuffer(track, ">u4", 3 * rows, table.end())[1::3].max(initial=0))


def _total(counts: re.Pattern[bytes], header: bytes) -> int:
    return sum(int.from_bytes(each[1]) for each in counts.finditer(header))
