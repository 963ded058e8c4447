"""The closer look at one face, which confirms it, places its landmarks and finds its way up.

In a photo that lost its orientation tag, the detector puts upright landmarks on a face that is not.
All such faces resemble each other, and none resembles its owner.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from facespace.vision.cores import Cores
from facespace.vision.faces.align import TEMPLATE, cut_out, similarity, warped
from facespace.vision.faces.exposure import brightened
from facespace.vision.faces.locate import SURE_CONFIDENCE, Located, box_within
from facespace.vision.networks.protocols import SIDE, Detector, Embedder
from facespace.vision.reading import Floats

# Looking stops once the roll changes by fewer degrees than this.
_SETTLED_ROLL = 3
_MAX_LOOKS = 5

# The view is upright and well lit, and shows the template's square with a margin.
_VIEW_SIDE = 128
_VIEW_SPAN = 1.27 * SIDE
_VIEW_CENTRE = 56 + 62j
_VIEW_GREY = 100
_VIEW_CONFIDENCE = 0.5
# A box that was drawn the wrong way up is often too small, so a turned view takes in more.
_TURNED_MARGIN = 1.15

# A face counts as sideways or upside down only if it is found that way with this confidence.
_TURNED_CONFIDENCE = 0.78
# Two ways up that differ by less confidence than this are put to the embedder, which gives a
# face the wrong way up a short embedding. It decides if one is this many times as long.
_CLOSE_CALL, _CLEARLY_LONGER = 0.03, 1.1


@dataclass(frozen=True)
class Inspector:
    cores: Cores
    detector: Detector
    embedder: Embedder | None = None

    def refined(self, face: Located) -> Located:
        """The face with the landmarks and confidence of a closer look, if it needs one.

        Where that look finds no face, it stays `doubtful`.
        """
        if not face.doubtful:
            return face
        best = self.straightened(face)
        if best.doubtful or best.confidence < SURE_CONFIDENCE:
            best = self.right_way_up(best, turned(face, (2, 1, 3)))
        return replace(best, box=face.box) if best.turn == face.turn else best

    def right_way_up(self, best: Located, guesses: list[Located]) -> Located:
        """The face as it is, or one of the guesses if a look shows that to be a better way up."""
        for guess in self.cores.map(self.straightened, guesses):
            found = not guess.doubtful and guess.confidence >= _TURNED_CONFIDENCE
            if found and (best.doubtful or (guess.turn != best.turn and self._beats(guess, best))):
                best = guess
        return best

    def straightened(self, face: Located) -> Located:
        """The detector understates a tilt, so it takes several looks to turn the view upright."""
        for _ in range(_MAX_LOOKS):
            before, face = face, self._looked_at(face)
            if face.doubtful or abs(math.remainder(face.roll - before.roll, 360)) < _SETTLED_ROLL:
                break
        return face

    def _beats(self, guess: Located, best: Located) -> bool:
        if self.embedder and abs(guess.confidence - best.confidence) < _CLOSE_CALL:
            crops = (cut_out(each.frame, each.landmarks, (SIDE, SIDE)) for each in (guess, best))
            new, old = (np.linalg.norm(self.embedder.embed(crop)) for crop in crops)
            if max(new, old) > _CLEARLY_LONGER * min(new, old):
                return bool(new > old)
        return guess.confidence > best.confidence

    def _looked_at(self, face: Located) -> Located:
        scale = np.array(face.frame.scale, np.float32)
        step, origin = similarity(face.landmarks * scale)
        origin += step * (_VIEW_CENTRE - _VIEW_SPAN * (0.5 + 0.5j))
        step *= _VIEW_SPAN / _VIEW_SIDE
        view = warped(face.frame.image, step, origin, (_VIEW_SIDE, _VIEW_SIDE))
        for found in self.detector.detect(brightened(view, _VIEW_GREY), _VIEW_CONFIDENCE):
            points = _as_pairs(origin + step * (found.points[:, 0] + 1j * found.points[:, 1]))
            size = abs(step) * (found.points[1] - found.points[0])[:: -1 if face.turn % 2 else 1]
            corners = points[:2].mean(axis=0) + np.stack([-size, size]) / 2
            box = box_within(face.frame, (corners / scale).round())
            # Take only a face near the centre, since a neighbour may be in view too.
            off_centre = abs(found.points[2:].mean(axis=0) - _VIEW_SIDE / 2).max()
            if box.area and off_centre < _VIEW_SIDE / 5:
                landmarks = points[2:] / scale
                return Located(face.frame, box, found.confidence, landmarks, doubtful=False)
        return replace(face, doubtful=True)


def turned(face: Located, turns: Iterable[int]) -> list[Located]:
    """The face with guessed landmarks, once for each number of further quarter turns."""
    box = face.box
    centre = complex(box.x + box.width / 2, box.y + box.height / 2)
    upright = (TEMPLATE - _VIEW_CENTRE) * _TURNED_MARGIN * max(box.width, box.height) / SIDE
    return [
        replace(face, landmarks=_as_pairs(centre + 1j ** (face.turn + turn) * upright))
        for turn in turns
    ]


def _as_pairs(points: NDArray[np.complex128]) -> Floats:
    return np.stack([points.real, points.imag], axis=1, dtype=np.float32)
