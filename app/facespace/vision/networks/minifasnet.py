"""MiniFASNet: whether a camera saw a face itself, or a picture of one that was held up to it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from facespace.vision.images.frame import Frame
from facespace.vision.networks.download import NetworkFile
from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Box, Floats, quarter_turns

# A face counts as live from this score up.
LIVE = 0.5

MINIFASNET_FILES = (
    NetworkFile(
        "yakhyo/uniface-weights",
        "minifasnet_v2.onnx",
        "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
        Path.read_bytes,
        other_export="4eed38f0bde33c9b805942a5f25e42ce1161e2bda545254be622be957727794e",
    ),
    NetworkFile(
        "yakhyo/uniface-weights",
        "minifasnet_v1se.onnx",
        "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
        Path.read_bytes,
        other_export="d819a69bac6b9ade2a0f4d9b60b618e1260f7bf3ba1fddff6c5d82131cb1083f",
    ),
)
# How many times the face's size each of those sees. A print's edges and the hand are in there.
_SPANS = (2.7, 4.0)
_SIDE = 80
_LIVE_CLASS = 1


class MiniFASNet:
    def __init__(self, sessions: Sequence[Session]) -> None:
        """One session for each of `MINIFASNET_FILES`."""
        self._sessions = sessions

    def load(self) -> None:
        for session in self._sessions:
            session.load()

    def score(self, frame: Frame, box: Box, roll: float = 0) -> float:
        chances = []
        for session, span in zip(self._sessions, _SPANS, strict=True):
            upright = np.rot90(_view(frame, box, span), quarter_turns(roll), axes=(2, 3))
            ((logits,),) = session.run(np.ascontiguousarray(upright))
            odds = np.exp(logits - logits.max())
            chances.append(odds[_LIVE_CLASS] / odds.sum())
        return float(np.mean(chances))


def _view(frame: Frame, box: Box, span: float) -> Floats:
    """A square around the face, shrunk and shifted to stay in the frame: (1, 3, 80, 80), BGR."""
    # The networks were trained on square boxes, and YuNet's are tall.
    side = min(span * math.sqrt(box.area), frame.width, frame.height)
    left = min(max(box.x + (box.width - side) / 2, 0), frame.width - side)
    top = min(max(box.y + (box.height - side) / 2, 0), frame.height - side)
    across, down = frame.scale
    region = left * across, top * down, (left + side) * across, (top + side) * down
    # Unlike `resize`, this doesn't smooth first, and neither did the networks' training.
    view = frame.image.transform(
        (_SIDE, _SIDE), Image.Transform.EXTENT, region, Image.Resampling.BILINEAR
    )
    return np.asarray(view.convert("RGB"), np.float32).transpose(2, 0, 1)[None, ::-1]
