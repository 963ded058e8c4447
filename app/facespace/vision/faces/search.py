"""The search for a photo's faces: one cheap pass, and more only where that gives reason to.

A pass runs the detector on a copy that is scaled by some zoom. What the first pass is confident of
is a face. Everything else is a candidate, which a closer look must confirm.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

from facespace.errors import TooLarge
from facespace.vision.faces.detect import (
    DETECTION_SIDE,
    MIN_CONFIDENCE,
    candidates,
    in_equalised_copy,
    in_turned_copies,
)
from facespace.vision.faces.locate import SURE_CONFIDENCE, Located
from facespace.vision.faces.looks import Inspector, turned
from facespace.vision.images.frame import Frame
from facespace.vision.networks.protocols import Detection
from facespace.vision.reading import Box

MAX_FACES = 300

# Widths in pixels of the detector's copy. It finds nearly every face of the first, and a face
# under the second suggests that smaller ones were missed.
SMALLEST_FACE = 18
_NEAR_THE_LIMIT = 24
# Unasked, the search goes no finer than this, as still smaller faces are seldom named.
_FINEST_ZOOM = 0.5
# The pixels of the two finer passes. An empty frame gets only the first; a crowd gets both.
_FINER_PIXELS = 1_100_000, 3_200_000
# The most that `min_face_size` may ask for.
_MAX_PIXELS = 40_000_000
# Each pass is at least this much finer than the last, or it isn't worth its time. When asked for,
# it is about this much finer at most, so that no face falls between two passes.
_LEAST_GAIN, _MOST_GAIN = 1.3, 4
# The long side of the smallest copy, however large `min_face_size` is.
_LEAST_SIDE = 160
# A decoded copy may be enlarged this much for a pass, which spares most JPEGs a second decode.
_ENLARGEMENT = 1.5

# Beside a face, a weaker candidate than this is no reason to search on.
_PROMISING = 0.5
# A closer look at a face of this many pixels confirms it with this confidence.
_CONFIRMED_WIDTH, _CONFIRMED = 24, 0.86
# A face that is upside down may get nearly this much confidence; a sideways one gets far less.
_RIGHT_WAY_UP = 0.925
# So many candidates are tried every way up, to learn which way up the photo is.
_TRIED_EVERY_WAY = 3
# So many are shared among the cores before the faces are counted again.
_LOOKS_AT_ONCE = 32
# Two boxes that share this much of the smaller one mark the same face.
_SAME_FACE = 0.6
_GRID = 128


@dataclass(frozen=True)
class FoundFaces:
    faces: list[Located]
    """Largest first."""
    min_face_size: int
    """Every face of at least this many pixels was searched for."""
    truncated: bool = False
    """There were more than `MAX_FACES`, and only the largest are listed."""


def search(
    frame: Frame,
    inspector: Inspector,
    min_face_size: int | None = None,
    *,
    quick: bool = False,
    any_way_up: bool = True,
) -> FoundFaces:
    """Find a frame's faces. A `quick` search makes finer passes only for `min_face_size`."""
    first, *finer = _asked_zooms(frame, min_face_size) if min_face_size else _zooms(frame)
    work = _FaceSearch(frame, inspector, any_way_up=any_way_up)
    weak, zoom = work.first_pass(first), first
    if min_face_size:
        work.confirm(weak)
    for next_zoom in finer:
        if not min_face_size and (quick or not work.has_reason(weak, zoom, zoom == first)):
            break
        weak, zoom = [], next_zoom
        work.finer_pass(zoom)
    faces = sorted(work.faces, key=lambda face: -face.box.area)
    smallest = min_face_size or math.ceil(SMALLEST_FACE / zoom)
    return FoundFaces(faces[:MAX_FACES], smallest, truncated=len(faces) > MAX_FACES)


def _zooms(frame: Frame) -> list[float]:
    zooms = [_zoom_to(frame, DETECTION_SIDE)]
    for pixels in _FINER_PIXELS:
        zoom = min(_FINEST_ZOOM, math.sqrt(pixels / (frame.width * frame.height)))
        if zoom >= _LEAST_GAIN * zooms[-1]:
            zooms.append(zoom)
    return zooms


def _asked_zooms(frame: Frame, min_face_size: int) -> list[float]:
    least = math.ceil(SMALLEST_FACE * math.sqrt(frame.width * frame.height / _MAX_PIXELS))
    if min_face_size < least:
        raise TooLarge(
            f"A photo of {frame.width}×{frame.height} pixels can be searched for faces of {least} "
            "pixels, but no smaller. Raise `min_face_size`."
        )
    zooms = [max(SMALLEST_FACE / min_face_size, _zoom_to(frame, _LEAST_SIDE))]
    first = _zoom_to(frame, DETECTION_SIDE)
    while zooms[0] > _LEAST_GAIN * _MOST_GAIN * first:
        zooms.insert(0, zooms[0] / _MOST_GAIN)
    return [first, *zooms] if first < zooms[0] else zooms


def _zoom_to(frame: Frame, long_side: int) -> float:
    return min(1, long_side / max(frame.width, frame.height))


class _FaceSearch:
    """The faces that have been found in one frame so far, and which way up they are."""

    def __init__(self, frame: Frame, inspector: Inspector, *, any_way_up: bool) -> None:
        self.faces: list[Located] = []
        self._frame = frame
        self._inspector = inspector
        self._detector, self._cores = inspector.detector, inspector.cores
        self._any_way_up = any_way_up
        self._turn = 0

    def first_pass(self, zoom: float) -> list[Located]:
        """Make the first pass, and return the candidates that were too weak to keep."""
        found = self._candidates(zoom)
        self.faces = _confident(found) or self._located(
            in_equalised_copy(self._frame, self._detector)
        )
        in_doubt = not self.faces or self.faces[0].confidence < _RIGHT_WAY_UP
        if self._any_way_up and in_doubt and (best := self._likeliest_face(found)):
            if best.turn:
                self._turn = best.turn
                found = self._candidates(zoom)
                self.faces = sorted(self.faces + _confident(found), key=lambda f: -f.confidence)
            self.faces = _distinct([best, *self.faces])
        return [each for each in found if each.confidence < MIN_CONFIDENCE]

    def finer_pass(self, zoom: float) -> None:
        self._ensure_zoom(zoom / _ENLARGEMENT)
        found = self._candidates(zoom)
        if self._any_way_up and not self.faces:
            best = self._best_way_up(found[:_TRIED_EVERY_WAY])
            if best and _is_confirmed(best) and best.turn:
                self._turn = best.turn
                found = [best, *self._candidates(zoom)]
        self.confirm(found)

    def confirm(self, found: list[Located]) -> None:
        """Keep the candidates that a closer look shows to be new faces."""
        found = _distinct(found)
        if found:
            self._ensure_zoom(_CONFIRMED_WIDTH / min(each.box.width for each in found))
        found.sort(key=lambda each: -each.box.area)
        enough = len(self.faces) + MAX_FACES
        for start in range(0, len(found), _LOOKS_AT_ONCE):
            if len(self.faces) > enough:
                break
            some = found[start : start + _LOOKS_AT_ONCE]
            new = [candidate for candidate in some if _is_new(candidate, self.faces)]
            for face in self._cores.map(self._inspector.straightened, new):
                if _is_confirmed(face) and _is_new(face, self.faces):
                    # It stays doubtful, as its landmarks need a look at the full resolution.
                    self.faces.append(replace(face, doubtful=True))

    def has_reason(self, weak: list[Located], zoom: float, first: bool) -> bool:
        """Whether a finer pass is likely to find more."""
        promising = [each for each in weak if each.confidence >= _PROMISING]
        sizes = (min(each.box.width, each.box.height) for each in self.faces + promising)
        return (first and not self.faces) or any(size * zoom < _NEAR_THE_LIMIT for size in sizes)

    def _likeliest_face(self, found: list[Located]) -> Located | None:
        """The most certain face, the right way up. Only a small copy is searched the other ways."""
        if self.faces:
            self._frame.ensure_resolution(self.faces[0].long_side_needed)
        best = self._best_way_up(self.faces[:1] or found[:_TRIED_EVERY_WAY])
        if best is None or best.confidence < SURE_CONFIDENCE:
            guesses = self._located(in_turned_copies(self._frame, self._detector, self._cores))
            if guesses:
                best = self._inspector.right_way_up(best or guesses[0], guesses)
        if best is None or best.doubtful or not (self.faces or _is_confirmed(best)):
            return None
        # Any other face was looked at before the frame had the resolution for it.
        return best if self.faces and not best.turn else replace(best, doubtful=True)

    def _best_way_up(self, found: list[Located]) -> Located | None:
        """The candidate that a look from every side makes most certain."""
        looked_at = self._cores.map(self._inspector.refined, found)
        sure = (face for face in looked_at if not face.doubtful)
        best = max(sure, key=lambda face: face.confidence, default=None)
        if best and SURE_CONFIDENCE <= best.confidence < _RIGHT_WAY_UP:
            return self._inspector.right_way_up(best, turned(best, [2]))
        return best

    def _candidates(self, zoom: float) -> list[Located]:
        found = candidates(self._frame, self._detector, self._cores, zoom, self._turn)
        return self._located(found, zoom)

    def _located(self, found: list[Detection], zoom: float = 0) -> list[Located]:
        """Place detections in the frame. If their zoom isn't given, each gets a closer look."""
        faces = (Located.detected(self._frame, each, zoom) for each in found)
        return [face for face in faces if face.box.area]

    def _ensure_zoom(self, zoom: float) -> None:
        self._frame.ensure_resolution(zoom * max(self._frame.width, self._frame.height))


def _confident(found: list[Located]) -> list[Located]:
    return [each for each in found if each.confidence >= MIN_CONFIDENCE]


def _is_confirmed(face: Located) -> bool:
    return not face.doubtful and face.confidence >= _CONFIRMED


def _is_new(face: Located, known: list[Located]) -> bool:
    box = face.box
    return all(
        box.shared_area(other.box) < _SAME_FACE * min(box.area, other.box.area) for other in known
    )


def _distinct(faces: list[Located]) -> list[Located]:
    """Keep only the first of several candidates that mark the same face."""
    # Each is compared only with those in the same squares of a grid, as a crowd has thousands.
    kept, in_square = [], defaultdict[tuple[int, int], list[Located]](list)
    for face in faces:
        squares = _squares_under(face.box)
        if all(_is_new(face, in_square[square]) for square in squares):
            kept.append(face)
            for square in squares:
                in_square[square].append(face)
    return kept


def _squares_under(box: Box) -> list[tuple[int, int]]:
    spans = (box.x, box.x + box.width), (box.y, box.y + box.height)
    across, down = (range(start // _GRID, end // _GRID + 1) for start, end in spans)
    return list(product(across, down))
