"""The part of a camera's view in which faces count."""

from collections.abc import Sequence

import numpy as np

from facespace.errors import InvalidRequest
from facespace.vision.faces.locate import Located

_FORM = "such as [[0, 0], [0.5, 0], [0.5, 1], [0, 1]] for the left half"


class Zone:
    """A polygon, in fractions of the upright frame from its top left corner."""

    def __init__(self, corners: Sequence[Sequence[float]]) -> None:
        if not all(len(each) == 2 and all(0 <= at <= 1 for at in each) for each in corners):
            raise InvalidRequest(f"Each corner must be [x, y], from 0 to 1, {_FORM}.")
        if len(corners) < 3 or np.linalg.matrix_rank(np.diff(corners, axis=0), 1e-6) < 2:
            raise InvalidRequest(f"It needs three corners that are not in one line, {_FORM}.")
        self._edges = list(zip(corners, [*corners[1:], corners[0]], strict=True))

    def holds(self, face: Located) -> bool:
        """A face is inside if a line from its centre rightwards crosses an odd count of edges."""
        x = (face.box.x + face.box.width / 2) / face.frame.width
        y = (face.box.y + face.box.height / 2) / face.frame.height
        crossings = sum(
            (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
            for (x1, y1), (x2, y2) in self._edges
        )
        return crossings % 2 == 1
