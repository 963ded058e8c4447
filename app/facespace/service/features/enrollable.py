"""Read a photo, pick the face to enroll, and check that it is good enough."""

from dataclasses import asdict
from functools import partial

from facespace import errors
from facespace.vision import (
    Box,
    Chooser,
    Extractor,
    Face,
    FaceStep,
    Liveness,
    Reading,
    with_liveness,
    with_thumbnails,
)

MAX_FILE_BYTES = 50 * 2**20
# A face with less than this share of the largest one's area is background.
BACKGROUND_AREA = 0.5
# Two boxes that overlap this much mark the same face.
SAME_FACE_OVERLAP = 0.3


def check_file_size(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise errors.TooLarge(
            f"An image file may have {MAX_FILE_BYTES >> 20} MB at most. Send a smaller copy."
        )


def read_photo(
    extractor: Extractor,
    data: bytes,
    choose: Chooser | None = None,
    min_face_size: int | None = None,
    *,
    liveness: Liveness | None = None,
    thumbnails: bool = False,
    features: bool = True,
) -> Reading:
    check_file_size(len(data))
    steps: list[FaceStep] = [partial(with_liveness, liveness)] if liveness else []
    steps += [with_thumbnails] if thumbnails else []
    read = extractor.read if features else extractor.detect
    return read(data, choose, min_face_size, steps)


def stored_face(extractor: Extractor, data: bytes, box: Box, *, thumbnail: bool = False) -> Face:
    """The face that was once accepted at that box, whatever the limits have become since."""
    (face,) = extractor.read_stored(
        data, chooser(box), [with_thumbnails] if thumbnail else []
    ).faces
    return face


def chooser(face: int | Box | None) -> Chooser:
    """Pick one face: by rank in size, by its box, or as the only large one."""

    def choose(boxes: list[Box]) -> list[int]:
        if not boxes:
            raise errors.NoFace("No face was found. Use a photo that shows the whole face.")
        if isinstance(face, Box):
            return [_at_box(boxes, face)]
        if face is None:
            return [_only_large(boxes)]
        if face >= len(boxes):
            raise errors.InvalidRequest(
                f"There is no face {face}: the photo has {len(boxes)}, counted from 0.",
                boxes=[asdict(box) for box in boxes],
            )
        return [face]

    return choose


def _at_box(boxes: list[Box], wanted: Box) -> int:
    nearest = max(range(len(boxes)), key=lambda rank: boxes[rank].overlap(wanted))
    if boxes[nearest].overlap(wanted) < SAME_FACE_OVERLAP:
        raise errors.NoFace("No face was found where one was enrolled. Enroll another photo.")
    return nearest


def _only_large(boxes: list[Box]) -> int:
    large = [box for box in boxes if box.area >= BACKGROUND_AREA * boxes[0].area]
    if len(large) > 1:
        raise errors.MultipleFaces(
            f"The photo shows {len(large)} faces of like size. Crop it, or enroll it by itself "
            "and pick one with `face`, such as `face=0` for the largest.",
            boxes=[asdict(box) for box in large],
        )
    return 0


def enrollable_face(
    extractor: Extractor,
    data: bytes,
    face: int | Box | None = None,
    *,
    stranger: bool = False,
    thumbnail: bool = False,
) -> Face:
    """Any face that could be named can be a known stranger, even one too poor for a subject."""
    (chosen,) = read_photo(extractor, data, chooser(face), thumbnails=thumbnail).faces
    if stranger and chosen.quality.unusable:
        raise errors.PoorQuality(f"{chosen.quality.unusable} Such a face is never named anyway.")
    if not stranger and chosen.quality.problem:
        raise errors.PoorQuality(chosen.quality.problem)
    return chosen
