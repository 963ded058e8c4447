"""Where a HEIC file keeps the HEVC pictures that make up its primary image (ISO/IEC 23008-12)."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

Box = tuple[bytes, bytes]
"""Its name and its content."""

_MAX_BOXES = 4096
_PADDING = 512
_EDITS = (b"clap", b"irot", b"imir")


@dataclass(frozen=True)
class Mosaic:
    """Tiles of one size, row by row. A picture that is coded whole is a single tile."""

    size: tuple[int, int]
    """Before the edits. The last tiles may reach beyond it."""
    tile_size: tuple[int, int]
    tiles: list[memoryview]
    configuration: bytes
    """What the decoder needs to know of all tiles."""
    colour: tuple[int, bool] | None
    """The colour matrix by its number in H.273, and whether the range is full."""
    edits: list[Box]
    """Crops, turns and flips, in order."""

    @property
    def columns(self) -> int:
        return -(-self.size[0] // self.tile_size[0])


def mosaic_of(data: bytes) -> Mosaic | None:
    """The primary image's HEVC tiles. None for another codec or structure, such as an overlay."""
    try:
        return _mosaic(memoryview(data))
    except (LookupError, ValueError, ArithmeticError, struct.error):
        return None


def _mosaic(data: memoryview) -> Mosaic:
    meta = dict(_boxes(dict(_boxes(data))[b"meta"][4:]))
    # Later versions of these boxes are for files with over 65,535 items.
    if any(meta[name][0] for name in (b"pitm", b"iinf", b"iref") if name in meta):
        raise ValueError
    (primary,) = struct.unpack_from(">H", meta[b"pitm"], 4)
    kinds = dict(struct.unpack_from(">4xH2x4s", each) for _, each in _boxes(meta[b"iinf"][6:]))
    items, properties = [primary], _properties(meta[b"iprp"])
    if kinds[primary] == b"grid":
        for name, reference in _boxes(meta[b"iref"][4:]):
            source, _, *targets = struct.unpack(f">{len(reference) // 2}H", reference)
            items = targets if (name, source) == (b"dimg", primary) else items
    # Unpacking fails unless all tiles are alike.
    ((configuration, extent),) = {
        (own[b"hvcC"], own[b"ispe"]) for own in (dict(properties[item]) for item in items)
    }
    colours = [
        (int.from_bytes(content[8:10]), content[10] >= 0x80)
        for name, content in properties[primary] + properties[items[0]]
        if name == b"colr" and content.startswith(b"nclx")
    ]
    places = _places(meta[b"iloc"])
    mosaic = Mosaic(
        struct.unpack(">4xII", dict(properties[primary])[b"ispe"]),
        struct.unpack(">4xII", extent),
        [data[places[item]] for item in items],
        configuration,
        colours[0] if colours else None,
        [each for each in properties[primary] if each[0] in _EDITS],
    )
    if sum(map(len, mosaic.tiles)) > len(data):  # they overlap, and each would be copied
        raise EOFError
    rows = -(-mosaic.size[1] // mosaic.tile_size[1])
    if len(items) != rows * mosaic.columns or not _drops_only_padding(mosaic):
        raise ValueError
    return mosaic


def crop_of(content: bytes) -> tuple[float, ...]:
    """A `clap`: the width and height to keep, and how far their centre lies from the picture's."""
    return tuple(a / b for a, b in struct.iter_unpack(">iI", content))


def _drops_only_padding(mosaic: Mosaic) -> bool:
    """Memory is reserved for the picture that is shown, so the coded one must be much the same."""
    (width, height), fits = mosaic.size, len(mosaic.edits) <= len(_EDITS)
    fits &= mosaic.tile_size[0] <= width + _PADDING and mosaic.tile_size[1] <= height + _PADDING
    for name, content in mosaic.edits:
        if name == b"irot" and content[0] & 1:
            width, height = height, width
        elif name == b"clap":
            kept_width, kept_height, x, y = crop_of(content)
            for side, kept, shift in (width, kept_width, x), (height, kept_height, y):
                fits &= kept > 0 and 2 * abs(shift) <= side - kept <= _PADDING
            width, height = round(kept_width), round(kept_height)
    return fits


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    for _ in range(_MAX_BOXES):
        if len(data) < 8:
            return
        (size, name), start = struct.unpack_from(">I4s", data), 8
        if size == 1:
            (size,), start = struct.unpack_from(">Q", data, 8), 16
        yield name, data[start : size or None]
        data = data[size or len(data) :]


def _properties(box: memoryview) -> dict[int, list[Box]]:
    """Each item's properties, by the item's id."""
    parts = dict(_boxes(box))
    listed = [(b"", b""), *((name, bytes(each)) for name, each in _boxes(parts[b"ipco"]))]
    read = io.BytesIO(parts[b"ipma"]).read
    version, flags, count = struct.unpack(">B2xBI", read(8))
    width = 2 if flags & 1 else 1
    found = {}
    for _ in range(min(count, _MAX_BOXES)):
        item, own = int.from_bytes(read(4 if version else 2)), read(1)[0]
        # The highest bit only marks a property as essential.
        places = (int.from_bytes(read(width)) % 2 ** (8 * width - 1) for _ in range(own))
        found[item] = [listed[place] for place in places]
    return found


def _places(box: memoryview) -> dict[int, slice]:
    """Where each item lies in the file, if it does so in one piece."""
    read = io.BytesIO(box).read
    version, sizes, more_sizes, count = struct.unpack(">B3xBBH", read(8))
    (offset_size, length_size), (base_size, index_size) = divmod(sizes, 16), divmod(more_sizes, 16)
    if version > 1 or index_size:
        raise ValueError
    found = {}
    for _ in range(count):
        item, method, source, base, pieces = (
            int.from_bytes(read(size)) for size in (2, 2 * version, 2, base_size, 2)
        )
        if pieces != 1:
            raise ValueError
        start, length = base + int.from_bytes(read(offset_size)), int.from_bytes(read(length_size))
        if length and not method and not source:
            found[item] = slice(start, start + length)
    return found
