"""Whether two faces are one exposure: copies of a photo, however it was cropped, scaled or toned.

Embeddings can't tell. An edit may move one further than another photo of the same sitting does.
"""

import numpy as np
from numpy.typing import NDArray

from facespace.vision.faces.align import cut_out
from facespace.vision.images.frame import Frame
from facespace.vision.reading import Face

_SIDE, _BORDER = 64, 6
# The blur, in pixels, of each step that lays one face over the other.
_BLURS = 2, 2, 1, 1, 0.8, 0.8
# Nearly all edits correlate above this, and nearly all separate photos of one sitting below it.
_SAME_EXPOSURE = 0.96


def grey_face(frame: Frame, face: Face) -> bytes:
    """The aligned face, small and grey, as `are_copies` takes it."""
    assert face.landmarks is not None
    return cut_out(frame, face.landmarks, (_SIDE, _SIDE)).convert("L").tobytes()


def are_copies(first: bytes, second: bytes) -> bool:
    one, other = (np.frombuffer(each, np.uint8).reshape(_SIDE, _SIDE) for each in (first, second))
    return any(_correlation(one, each) >= _SAME_EXPOSURE for each in (other, other[:, ::-1]))


def _correlation(fixed: NDArray[np.uint8], moving: NDArray[np.uint8]) -> float:
    """The correlation of two pictures' fine detail, after Lucas and Kanade's affine registration.

    Landmarks shift by a pixel or two between copies, which is enough to hide that they match.
    """
    from scipy import ndimage

    def detail(picture: NDArray[np.uint8], blur: float) -> NDArray[np.float64]:
        grey = picture.astype(np.float64)
        return ndimage.gaussian_filter(grey, blur) - ndimage.gaussian_filter(grey, 3 * blur)

    inner = slice(_BORDER, _SIDE - _BORDER)
    places = np.mgrid[inner, inner].reshape(2, -1).astype(float)
    affine = np.vstack([np.ones(places.shape[1]), places - _SIDE / 2])
    for blur in _BLURS:
        target, source = detail(fixed, blur)[inner, inner].ravel(), detail(moving, blur)
        warped, down, across = (
            ndimage.map_coordinates(each, places, order=1, mode="nearest")
            for each in (source, *np.gradient(source))
        )
        terms = np.vstack([warped, down * affine, across * affine])
        contrast, *step = np.linalg.lstsq(terms.T, target)[0]
        places += np.reshape(step, (2, 3)) @ affine / max(contrast, 0.3)
    return float(np.corrcoef(target, warped)[0, 1])
