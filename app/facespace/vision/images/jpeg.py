"""A JPEG file's markers, and files that stop just short of their end.

Some phones and cameras leave out the end marker, or the last few dozen bytes. Every viewer shows
such a file, while a decoder alone can't tell it from one that was cut in half.
"""

import io
import re
from collections.abc import Iterator

from PIL import Image, ImageChops

_END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN, _PROGRESSIVE_FRAME = 0xDA, 0xC2
_FRAMES = (0xC0, 0xC1, _PROGRESSIVE_FRAME)
# A scan, and the tables that may come between two scans.
_AMONG_SCANS = (_START_OF_SCAN, 0xC4, 0xDB, 0xDD)
# Any marker but a restart, which is part of a scan.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
# No camera writes nearly so many. Without a limit, a file of nothing else would take seconds.
_MAX_MARKERS = 10_000
_COEFFICIENTS = 64
# What may be missing at the bottom: a row of blocks, or this share of the rows.
_BLOCK_ROWS, _MISSING_SHARE = 16, 0.02
# With each restart marker, since a decoder that waits for one skips all other bytes.
_FILLER = b"".join(bytes(range(255)) + bytes([0xFF, 0xD0 + n % 8]) for n in range(9))


def first_scan(data: bytes) -> int:
    """Where the metadata ends."""
    return next((at for marker, at, _ in _markers(data) if marker == _START_OF_SCAN), len(data))


def missing_end(data: bytes) -> int | None:
    """Where the end marker belongs, if the file lacks it but has begun its last scan of luma."""
    if data.endswith(_END_OF_IMAGE):
        return None
    luma, progressive, to_come = b"", False, _COEFFICIENTS
    for marker, at, end in _markers(data):
        if marker == _END_OF_IMAGE[1]:
            return None
        if to_come <= 0 and (marker not in _AMONG_SCANS or end >= len(data)):
            return at  # a maker's own data follows the picture, or a header is cut off
        if marker in _FRAMES:
            luma, progressive = data[at + 10 : at + 11], marker == _PROGRESSIVE_FRAME
        elif marker == _START_OF_SCAN and end < len(data) and data[at + 5 : at + 6] == luma:
            first, last, bits = data[end - 3 : end] if progressive else (1, _COEFFICIENTS, 0)
            # A progressive scan holds some coefficients, and may leave their low bits for later.
            to_come -= 0 if bits & 0x0F else last - first + 1
    return len(data) if to_come <= 0 else None


def ended(data: bytes, end: int, filler: bytes = b"") -> bytes:
    return b"".join([memoryview(data)[:end], filler, _END_OF_IMAGE])


def stops_early(data: bytes, end: int, image: Image.Image, full_height: int) -> bool:
    """Whether the data runs out well above the bottom. `image` is `ended`, and not yet loaded."""
    needed = 1 - max(_BLOCK_ROWS / full_height, _MISSING_SHARE)
    if image.info.get("progressive"):
        # Earlier scans have drawn every row, and the last adds only detail that a reduction hides.
        return _share_with_data(data, end, reduction=1) + _BLOCK_ROWS / full_height < needed
    # Rows without data come out mid-grey, but the picture itself may be grey there too.
    row = max(0, int(needed * image.height) - 1)
    is_grey = set(image.crop((0, row, image.width, row + 1)).getchannel(0).tobytes()) <= {127, 128}
    return is_grey and _share_with_data(data, end, reduction=8) < needed


def _share_with_data(data: bytes, end: int, reduction: int) -> float:
    """The share of rows that have data. Added bytes change only the rows that have none."""
    plain, filled = (_luma(ended(data, end, filler), reduction) for filler in (b"", _FILLER))
    changed = ImageChops.difference(plain, filled).getbbox()
    return changed[1] / plain.height if changed else 1


def _luma(data: bytes, reduction: int) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    image.draft("L", (max(1, image.width // reduction), max(1, image.height // reduction)))
    return image.getchannel(0)


def _markers(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each marker, its place and its segment's end. Those of an embedded thumbnail are skipped."""
    end = 2
    for _ in range(_MAX_MARKERS):
        if not (found := _MARKER.search(data, end)):
            return
        at = found.start()
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4].ljust(2, b"\xff"))
        yield data[at + 1], at, end
