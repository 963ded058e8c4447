"""How many frames an MP4 or MOV file claims, read before FFmpeg opens it.

FFmpeg builds its index of frames from those claims alone, so a file of 2 kB can make it take
gigabytes. It is lenient about how boxes nest, so they are found here by their names, not by a walk.
"""

import re
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from facespace.errors import DamagedVideo, TooLarge, UnsupportedVideo

_MAX_HEADER_BYTES = 32 * 2**20
_MAX_BOXES = 100_000
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot", b"styp", b"moof")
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


def claimed_frames(file: IO[bytes]) -> int:
    """Of picture and sound together."""
    header = b"".join(_header_boxes(file))
    if b"dcom" in header and b"cmvd" in header:
        raise UnsupportedVideo("The clip's header is compressed, as in old QuickTime. Convert it.")
    return _total(_FRAGMENT_COUNTS, header) + sum(map(_of_track, header.split(b"trak")))


def _header_boxes(file: IO[bytes]) -> Iterator[bytes]:
    """All that is not the frames themselves."""
    end, place, held = file.seek(0, 2), 0, 0
    for _ in range(_MAX_BOXES):
        file.seek(place)
        start = file.read(16)
        if len(start) < 8:
            return
        size, name, long_size = struct.unpack(">I4sQ", start.ljust(16, b"\0"))
        size = long_size if size == 1 else size
        size = min(size, end - place) if size >= 8 else end - place
        if name != b"mdat":
            if (held := held + size) > _MAX_HEADER_BYTES:
                break
            file.seek(place)
            yield file.read(size)
        place += size
    raise TooLarge("The clip's header is too large to be read. Cut the clip into parts.")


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
