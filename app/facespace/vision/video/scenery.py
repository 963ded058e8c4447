"""Telling a face that moves from one that belongs to the scene, such as a portrait on the wall.

Boxes and landmarks jitter with a sensor's noise, so movement is read from the pixels. Each part of
a face is compared by its own contrast, which changing light and shadows leave alone.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from PIL import Image, ImageFilter

from facespace.vision.reading import Floats

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the frame's sides."""

# A face is scaled to this many pixels, and cut into 4×4 parts.
_SIDE, _PARTS = 64, 4
_SHADING_RADIUS = 6
# A part has shifted if it correlates this well one pixel away, and differs this many times as much
# where it was. Noise, glare and a passer-by's shoulder make up to four parts seem shifted. Someone
# who only speaks shifts eight or more.
_CLEAR_MATCH, _WORSE_IN_PLACE, _SHIFTED_PARTS = 0.7, 1.3, 6
# A part has stayed if it correlates this well where it was and, but for noise, nowhere better.
_IN_PLACE, _NOISE = 0.5, 0.05
# So many stay of a face that is half covered. Chance rarely gives as many, so it takes more to
# show that a face which is new to us was there all along.
_STAYED_PARTS, _STAYED_PARTS_IF_NEW = 3, 5

_MAX_SPOTS = 100
_BACKDROP_SECONDS = 10.0
# A backdrop that is darker than this may have hidden a face.
_DARK = 32


@dataclass(frozen=True)
class Spot:
    """What one region of the frame showed."""

    region: Region
    parts: Floats
    """Shape (16, 256): the detail of each part, as a unit vector."""

    @classmethod
    def of(cls, grey: Image.Image, region: Region) -> Self:
        return cls(region, _parts(_detail(grey, region)[1:-1, 1:-1]))

    def still_shows(self, face: Region, grey: Image.Image, parts: int = _STAYED_PARTS) -> bool:
        """Whether the face is in this spot, and exactly as it was."""
        left, top, right, bottom = self.region
        if not (left < (face[0] + face[2]) / 2 < right and top < (face[1] + face[3]) / 2 < bottom):
            return False
        detail = _detail(grey, self.region)
        shifts = [detail[y : y + _SIDE, x : x + _SIDE] for y, x in product(range(3), repeat=2)]
        correlations = (_parts(np.stack(shifts)) * self.parts).sum(axis=-1)
        in_place, best = correlations[4], correlations.max(axis=0)
        shifted = (best > _CLEAR_MATCH) & (1.01 - in_place > _WORSE_IN_PLACE * (1.01 - best))
        stayed = (in_place > _IN_PLACE) & (in_place > best - _NOISE)
        return bool(stayed.sum() >= parts and shifted.sum() < _SHIFTED_PARTS)


class Scenery:
    """The faces that one camera has shown at rest, and what it showed before anyone came."""

    def __init__(self) -> None:
        self._spots: deque[Spot] = deque(maxlen=_MAX_SPOTS)
        # New faces are compared with the older one, since someone may have been arriving, and not
        # yet been found, when the newer one was taken.
        self._backdrops: deque[Image.Image] = deque(maxlen=2)
        self._renewed_at = 0.0

    def spot_at(self, grey: Image.Image, region: Region) -> Spot | None:
        """The spot of a face that was there all along, also if it was covered or never found."""
        if known := next((each for each in self._spots if each.still_shows(region, grey)), None):
            return known
        if self._was_blind(grey):
            self._backdrops.clear()
        backdrop = self._backdrops[0] if self._backdrops else grey
        if not Spot.of(backdrop, region).still_shows(region, grey, _STAYED_PARTS_IF_NEW):
            return None
        self._spots.append(Spot.of(grey, region))
        return self._spots[-1]

    def remember(self, grey: Image.Image, seconds: float, people: Iterable[Region]) -> None:
        """Call after each search. `people` are the faces that have moved, and are left out."""
        if self._backdrops and seconds < self._renewed_at + _BACKDROP_SECONDS:
            return
        backdrop, self._renewed_at = grey.copy(), seconds
        for region in people:
            left, top, right, bottom = map(round, _in_pixels(region, grey))
            backdrop.paste(0, (left, top, right, bottom))
        self._backdrops.append(backdrop)

    def _was_blind(self, grey: Image.Image) -> bool:
        """Whether this is the first frame, the lights have come on, or the lens has focused."""
        if not self._backdrops:
            return True
        before, now = _small(self._backdrops[0]), _small(grey)
        if np.median(before) < _DARK and np.median(now) > 1.5 * np.median(before) + 2:
            return True
        same_scene = np.abs(now - before).mean() < 0.4 * before.std()
        return bool(same_scene and _sharpness(now) > 1.3 * _sharpness(before))


def _small(grey: Image.Image) -> Floats:
    return np.asarray(grey.resize((129, 96), Image.Resampling.BOX), np.float32)


def _sharpness(small: Floats) -> float:
    """The steepest edge of a usual part of the frame, which a passer-by doesn't change."""
    return float(np.median(np.abs(np.diff(small)).reshape(8, 12, 8, 16).max(axis=(1, 3))))


def _in_pixels(region: Region, image: Image.Image) -> Region:
    left, top, right, bottom = region
    return left * image.width, top * image.height, right * image.width, bottom * image.height


def _detail(grey: Image.Image, region: Region) -> Floats:
    """The region without its broad shading, and with a margin of one pixel."""
    crop = grey.resize((_SIDE + 2, _SIDE + 2), Image.Resampling.BILINEAR, _in_pixels(region, grey))
    shading = crop.filter(ImageFilter.BoxBlur(_SHADING_RADIUS))
    return np.asarray(crop, np.float32) - np.asarray(shading, np.float32)


def _parts(details: Floats) -> Floats:
    """Cut (..., 64, 64) regions into 16 squares, as (..., 16, 256) centred unit rows."""
    side, lead = _SIDE // _PARTS, details.shape[:-2]
    grid = details.reshape(*lead, _PARTS, side, _PARTS, side).swapaxes(-2, -3)
    parts = grid.reshape(*lead, _PARTS**2, side**2)
    parts = parts - parts.mean(axis=-1, keepdims=True)
    unit: Floats = parts / (np.linalg.norm(parts, axis=-1, keepdims=True) + np.float32(1e-3))
    return unit
