"""One face of a photo as a picture of its own, which can be enrolled in the photo's place."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

from facespace.vision.images.frame import Frame
from facespace.vision.reading import Box, Face, quarter_turns

# Added on each side, as a share of the face's longer side. The detector needs the whole head.
_MARGIN = 0.45
# A neighbour is covered with this margin, and the face itself is spared with as much.
_COVER_MARGIN = 0.05
# A portrait is reduced only while it keeps this many pixels, which is more than an embedder uses.
_ENOUGH_SIDE = 256

Edges = tuple[int, int, int, int]


@dataclass(frozen=True)
class Portrait:
    content: bytes
    """An upright JPEG without metadata."""
    box: Box
    """Where the face is in that file."""


def with_portraits(frame: Frame, faces: list[Face], everyone: Sequence[Box] = ()) -> list[Face]:
    """Each face that is good enough to enroll gets its portrait.

    `everyone` has the boxes of all the frame's faces, if `faces` are only some of them.
    """
    boxes = everyone or [face.box for face in faces]
    return [
        face
        if face.quality.problem
        else replace(face, portrait=portrait_of(frame, face, boxes).content)
        for face in faces
    ]


def portrait_of(frame: Frame, face: Face, everyone: Sequence[Box]) -> Portrait:
    """Cut out one face, and cover its neighbours so that the portrait shows no other.

    It is never enlarged or resampled at an angle, as that would blur a small face.
    """
    region = _around(frame, face.box, _MARGIN)
    picture = frame.image.crop(region)
    for other in everyone:
        picture.paste("grey", _within(region, _around(frame, other, _COVER_MARGIN)))
    own = _around(frame, face.box, _COVER_MARGIN)
    picture.paste(frame.image.crop(own), _within(region, own))
    factor = max(1, max(picture.size) // _ENOUGH_SIDE)
    picture = picture.reduce(factor)
    inside = _within(region, _around(frame, face.box, 0))
    left, top, right, bottom = (edge // factor for edge in inside)
    for _ in range(quarter_turns(face.quality.roll)):
        left, top, right, bottom = top, picture.width - right, bottom, picture.width - left
        picture = picture.rotate(90, expand=True)
    picture.info.clear()
    output = io.BytesIO()
    picture.save(output, "JPEG", quality=95)
    return Portrait(output.getvalue(), Box(left, top, right - left, bottom - top))


def _around(frame: Frame, box: Box, margin: float) -> Edges:
    """Left, top, right and bottom, in pixels of the frame's image."""
    reach, (across, down) = margin * max(box.width, box.height), frame.scale
    return (
        round(max(box.x - reach, 0) * across),
        round(max(box.y - reach, 0) * down),
        round(min(box.x + box.width + reach, frame.width) * across),
        round(min(box.y + box.height + reach, frame.height) * down),
    )


def _within(region: Edges, edges: Edges) -> Edges:
    left, top, right, bottom = edges
    return left - region[0], top - region[1], right - region[0], bottom - region[1]
