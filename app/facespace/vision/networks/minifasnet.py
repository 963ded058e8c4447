"""MiniFASNet: whether a camera saw a face itself, or a picture of one that was held up to it."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from facespace.vision.images.frame import Frame
from facespace.vision.networks.download import NetworkFile
from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Box, Floats, quarter_turns

# A face counts as live from this score up.
LIVE = 0.5
# The network's own log-odds at that score. It passes most pictures that fill the frame at its own
# mark of 0, and fails over a tenth of live faces from 3.5.
_MARK = 2.5

MINIFASNET_FILE = NetworkFile(
    "yakhyo/uniface-weights",
    "minifasnet_v2.onnx",
    "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
    Path.read_bytes,
    other_export="4eed38f0bde33c9b805942a5f25e42ce1161e2bda545254be622be957727794e",
)
# How many times the face's size the network sees. A print's edges and the hand are in there.
_SPAN = 2.7
_SIDE = 80
# A line belongs to a bar if this share of it is within so many grey levels of the bar's colour.
# That allows for a JPEG's ringing, and for a clock that a recorder writes into the bar.
_BAR_SHARE, _BAR_LEVELS = 0.9, 10
_BAR_SAMPLES = 64


class MiniFASNet:
    def __init__(self, session: Session) -> None:
        self._session = session

    def load(self) -> None:
        self._session.load()

    def score(self, frame: Frame, box: Box, roll: float = 0) -> float:
        """The score comes from the mean log-odds of the view and its mirror image."""
        turns = quarter_turns(roll)
        upright = np.rot90(_view(frame, box, sideways=turns % 2 == 1), turns, axes=(2, 3))
        log_odds = 0.0
        for view in upright, upright[..., ::-1]:
            (((one_attack, live, other_attack),),) = self._session.run(np.ascontiguousarray(view))
            log_odds += float(live - np.logaddexp(one_attack, other_attack)) / 2
        return (1 + math.tanh((log_odds - _MARK) / 2)) / 2


def _view(frame: Frame, box: Box, *, sideways: bool) -> Floats:
    """A square around the face, shrunk and shifted to stay in the picture: (1, 3, 80, 80), BGR."""
    image, (across, down) = frame.image, frame.scale
    x, y = (box.x + box.width / 2) * across, (box.y + box.height / 2) * down
    left, right = _between_bars(_lines(image, (image.width, _BAR_SAMPLES)).T, x)
    top, bottom = _between_bars(_lines(image, (_BAR_SAMPLES, image.height)), y)
    # The network was trained on square boxes, and YuNet's are tall.
    height = right - left if sideways else bottom - top
    side = min(_SPAN * math.sqrt(box.area * across * down), height)
    if (missing := math.ceil(side) - min(right - left, bottom - top)) > 0:
        # A tighter view would fail live faces, so a narrow picture's sides are drawn out instead.
        # Its outermost lines are left out, as a bar bleeds into them.
        pixels = np.asarray(image.crop((left + 1, top + 1, right - 1, bottom - 1)).convert("RGB"))
        wider, taller = (1, missing // 2 + 2) if sideways else (missing // 2 + 2, 1)
        image = Image.fromarray(np.pad(pixels, [(taller,) * 2, (wider,) * 2, (0, 0)], "edge"))
        x, y = x - left - 1 + wider, y - top - 1 + taller
        left, top, right, bottom = 0, 0, *image.size
    x, y = min(max(x - side / 2, left), right - side), min(max(y - side / 2, top), bottom - side)
    # Unlike `resize`, this doesn't smooth first, and neither did the network's training.
    view = image.transform(
        (_SIDE, _SIDE),
        Image.Transform.EXTENT,
        (x, y, x + side, y + side),
        Image.Resampling.BILINEAR,
    )
    return np.asarray(view.convert("RGB"), np.float32).transpose(2, 0, 1)[None, ::-1]


def _lines(image: Image.Image, size: tuple[int, int]) -> Floats:
    return np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("L"), np.float32)


def _between_bars(lines: Floats, face_at: float) -> tuple[int, int]:
    """Where the picture starts and ends. The network would take a bar for the edge of a screen."""

    def bar(from_edge: Floats) -> int:
        plain = np.abs(from_edge - np.median(from_edge[0])) <= _BAR_LEVELS
        return int((plain.mean(axis=1) < _BAR_SHARE).argmax())

    start, end = bar(lines), len(lines) - bar(lines[::-1])
    return (start, end) if start < face_at < end else (0, len(lines))
