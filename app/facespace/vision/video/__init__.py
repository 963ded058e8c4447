"""Moving pictures: reading them, picking the frames to look at, and following faces.

What reads clips and cameras imports PyAV, which is optional. Call `require_pyav` before it.
"""

from importlib.util import find_spec

from facespace.errors import UnsupportedVideo


def require_pyav() -> None:
    if find_spec("av") is None:
        raise UnsupportedVideo(
            "Reading video needs PyAV. In your clone of Facespace, run: pip install '.[video]'"
        )
