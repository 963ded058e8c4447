"""A tagged part of a photo, and the face that it covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from facespace.core.arrays import Floats
from facespace.vision import Box
from facespace.vision.images.metadata import Metadata

# What each EXIF orientation does to the stored pixels, in order: swap the axes, flip x, flip y.
_TURNS = {
    1: (0, 0, 0), 2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1),
    5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1),
}  # fmt: skip
# Programs draw anything from the eyes and mouth to the head and shoulders, so little must overlap.
_LEAST_OVERLAP = 0.1
# A region is taken for a face only if each rival overlaps less than this share as much.
_CLEAR_LEAD = 0.75
# It takes this overlap to believe that a program measured on the upright picture.
_CLOSE_OVERLAP = 0.4
_SAME_SHAPE = 0.02


class Area(NamedTuple):
    """A centre and a size, as fractions of a picture."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def of(cls, box: Box, photo: Metadata) -> Self:
        """Where a box of the upright picture lies in the stored one."""
        swap, flip_x, flip_y = _TURNS[photo.orientation]
        width, height = _upright_size(photo)
        x = abs(flip_x - (box.x + box.width / 2) / width)
        y = abs(flip_y - (box.y + box.height / 2) / height)
        w, h = box.width / width, box.height / height
        return cls(y, x, h, w) if swap else cls(x, y, w, h)

    def fit(self, face: "Area") -> float:
        """The intersection over the union, or 0 if this area doesn't mark that face."""
        if abs(self.x - face.x) > self.w / 2 or abs(self.y - face.y) > self.h / 2:
            return 0
        across = min((self.w + face.w) / 2 - abs(self.x - face.x), self.w, face.w)
        down = min((self.h + face.h) / 2 - abs(self.y - face.y), self.h, face.h)
        overlap = across * down / (self.w * self.h + face.w * face.h - across * down)
        return overlap if overlap >= _LEAST_OVERLAP else 0


@dataclass(frozen=True)
class Region:
    name: str
    """The name is empty if the region has none."""
    area: Area | None
    is_face: bool = True
    """False for a pet, a point of focus, or a face that is to be ignored."""
    shape: float | None = None
    """The width over the height of the picture that was tagged, if that is stated."""
    gallery: str | None = None
    """The gallery whose guess this is. None for a person's own tag."""

    def was_drawn_on(self, width: int, height: int) -> bool:
        return self.shape is None or abs(self.shape * height / width - 1) <= _SAME_SHAPE


def fits(regions: Sequence[Region], boxes: Sequence[Box], photo: Metadata) -> Floats:
    """How well each region (a row) marks each face (a column), from 0 to 1.

    Regions belong to the stored picture, and one of another shape was drawn before a crop. Some
    programs measure on the upright picture. That is believed only where the stated shape doesn't
    speak against it, and every region then lies closely on a face.
    """

    def measured_on(picture: Metadata) -> Floats:
        faces = [Area.of(box, picture) for box in boxes]
        table = np.zeros((len(regions), len(faces)))
        for row, region in enumerate(regions):
            if region.area and region.was_drawn_on(picture.width, picture.height):
                table[row] = [region.area.fit(face) for face in faces]
        return table

    stored, upright = measured_on(photo), measured_on(Metadata(*_upright_size(photo), 1, []))
    states_stored = any(r.shape and r.was_drawn_on(photo.width, photo.height) for r in regions)
    is_upright = (upright >= _CLOSE_OVERLAP).any(axis=1).all() and not stored.any(axis=1).all()
    return upright if is_upright and not states_stored else stored


def tagged_faces(
    regions: Sequence[Region], boxes: Sequence[Box], photo: Metadata
) -> dict[int, Region]:
    """The region of each face that one clearly marks, by the face's place in `boxes`."""
    table, found = fits(regions, boxes, photo), {}
    for row, column in np.argwhere(table).tolist():
        other_names = [each.name != regions[row].name for each in regions]
        rivals = [*np.delete(table[row], column), *table[other_names, column]]
        if max(rivals, default=0) < _CLEAR_LEAD * table[row, column]:
            found[column] = regions[row]
    return found


def _upright_size(photo: Metadata) -> tuple[int, int]:
    return (photo.height, photo.width) if photo.orientation > 4 else (photo.width, photo.height)
