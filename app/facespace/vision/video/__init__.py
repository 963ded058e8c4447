"""Moving pictures: reading them, picking the frames to look at, and following faces.

`pictures`, `clips` and `cameras` import PyAV, which is optional. Call `require_pyav` before them.
"""

from importlib.util import find_spec

from facespace.errors import UnsupportedVideo


def require_pyav() -> None:
    if find_spec("av") is None:
        raise UnsupportedVideo(
            "Reading video needs the `video` extra. Install it with: pip install 'facespace[video]'"
        )
