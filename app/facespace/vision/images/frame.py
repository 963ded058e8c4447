"""A decoded picture, whether it came from a file or from a camera."""

from PIL import Image


class Frame:
    """Upright 8-bit pixels.

    `image` is in mode L or RGB. `width` and `height` are the picture's full size, in which boxes
    and landmarks are given; `image` may be a reduced copy.
    """

    def __init__(self, image: Image.Image) -> None:
        self.image = image if image.mode in ("L", "RGB") else image.convert("RGB")
        self.width, self.height = image.size

    @property
    def scale(self) -> tuple[float, float]:
        """Pixels of `image` for each full-size pixel, across and down."""
        return self.image.width / self.width, self.image.height / self.height

    def ensure_resolution(self, long_side: float) -> None:
        """Make `image` at least this large, if the source has more pixels. A plain frame hasn't."""
