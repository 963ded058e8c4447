"""Sunglasses drawn on real faces, since no data set here has enough people who wear them."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw


@dataclass(frozen=True)
class Style:
    """Ranges from which each person's pair is drawn. Sizes are shares of the eyes' distance."""

    width: tuple[float, float]
    height: tuple[float, float]
    squareness: tuple[float, float]  # 2 is an ellipse
    grey: tuple[float, float]


STYLES = {
    "usual": Style((0.82, 0.96), (0.56, 0.74), (2.5, 5), (5, 30)),
    "large": Style((0.98, 1.14), (0.72, 0.94), (2.5, 5), (0, 25)),
    "round": Style((0.8, 0.88), (0.78, 0.86), (2, 2), (25, 45)),
    # These two only check the fit. Everyone wears the same pair, which is the hardest case.
    "oval": Style((0.94, 0.94), (0.66, 0.66), (2, 2), (20, 20)),
    "wraparound": Style((1.15, 1.15), (0.6, 0.6), (3, 3), (8, 8)),
}


def wearing(path, landmarks, style, seed):
    random = np.random.default_rng(seed)
    width, height, squareness, grey = (random.uniform(*span) for span in vars(style).values())
    left, right = landmarks[:2, 0] + 1j * landmarks[:2, 1]

    def on_face(points):
        placed = (left + right) / 2 + (right - left) * np.asarray(points)
        return list(zip(placed.real, placed.imag, strict=True))

    turn = np.linspace(0, 2 * np.pi, 48)
    across, down = (np.sign(v) * abs(v) ** (2 / squareness) for v in (np.cos(turn), np.sin(turn)))
    image, colour = Image.open(path).convert("RGB"), (round(grey),) * 3
    pen = ImageDraw.Draw(image)
    for eye in (-0.52, 0.52):
        pen.polygon(on_face(eye + (width * across + 1j * height * down) / 2 + 0.03j), colour)
    pen.line(on_face([-1.12 - 0.12j, 1.12 - 0.12j]), colour, 3)
    return image
