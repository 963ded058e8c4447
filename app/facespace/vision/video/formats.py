"""The formats that a clip may have. Whatever a file says, FFmpeg opens nothing else for it."""

import re
from typing import IO, Any, cast

import av
from av.container import Container, InputContainer

from facespace.errors import DamagedVideo, UnsupportedVideo
from facespace.vision.video import mp4

JPEG_START = b"\xff\xd8\xff"

_CODECS = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4", "mjpeg"}
_OPTIONS = {
    # A playlist would make FFmpeg open the files and addresses in it.
    "protocol_whitelist": "none",
    # It would also decode a few frames of every stream, before their size could be checked.
    "codec_whitelist": "none",
    "max_streams": "32",
}
# These are told by their first bytes, and FFmpeg is left to tell the others.
_KNOWN = {
    b"\x1a\x45\xdf\xa3": ("matroska", {}),
    # FFmpeg would take a few JPEGs in a row for one image.
    JPEG_START: ("mjpeg", {}),
    # It would take gigabytes for an index of key frames, on the header's word.
    b"FLV\x01": ("flv", {"fflags": "+ignidx"}),
    # Each stream can claim 16 MB for a frame.
    b"\x30\x26\xb2\x75": ("asf", {"max_streams": "4"}),
}
_OTHERS = "mpeg,mpegts,mpegvideo,m4v,h264,hevc,dhav,avi,mpjpeg"

_CONVERT = "Convert it with: ffmpeg -i FILE -c:v libx264 -pix_fmt yuv420p -an clip.mp4"
_NOT_A_CLIP = {
    rb"\x89PNG|RIFF....WEBP|II\*\0|MM\0\*|....ftyp(hei|mif1|avif)": "a photo. Send it as an image",
    rb"RIFF....WAVE|fLaC|ID3": "only sound. Send a video",
    rb"#EXTM3U|ffconcat": "a playlist, which only names other files. Send those",
}
_REFUSED = {
    rb"OggS": "Ogg",
    rb"GIF8": "GIF",
    rb"\.RMF": "RealMedia",
    rb"\x06\x0e\x2b\x34": "MXF",
    rb"\x1f\x07\x00": "DV",
    rb"DKIF": "IVF",
    rb"YUV4MPEG": "Y4M",
    rb"nut/": "NUT",
    rb"[FCZ]WS": "SWF",
    rb"\xb7\xd8\x00\x20": "WTV",
}


def open_input(
    file: Any, known: str | None, options: dict[str, str], **more: Any
) -> InputContainer:
    """`known` is FFmpeg's name for the format, or None if it is to find that out."""
    # PyAV 18 must be told to bear with a title that is not UTF-8. Later ones always do.
    if hasattr(Container, "metadata_errors"):
        more["metadata_errors"] = "replace"
    return cast(InputContainer, av.open(file, "r", known, container_options=options, **more))


def open_clip(file: IO[bytes]) -> InputContainer:
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    known, options = next(
        (each for mark, each in _KNOWN.items() if start.startswith(mark)), (None, {})
    )
    known = "mov" if mp4.is_mp4(start) else known
    options = _OPTIONS | options | {"format_whitelist": known or _OTHERS}
    try:
        return open_input(file, known, options)
    except (av.FFmpegError, OSError, ValueError):
        raise _refusal(start, known) from None


def video_stream(container: InputContainer) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    stream = next((each for each in container.streams.video if not each.disposition & cover), None)
    if stream is None:
        raise UnsupportedVideo(f"The file is {container.format.long_name}, but holds no video.")
    codec = stream.codec_context.codec if stream.codec_context else None
    if codec is None or codec.canonical_name not in _CODECS:
        name = codec.long_name if codec else "unknown"
        raise UnsupportedVideo(f"The clip's codec is {name}, which can't be read. {_CONVERT}")
    return stream


def _refusal(start: bytes, known: str | None) -> DamagedVideo | UnsupportedVideo:
    for mark, kind in _NOT_A_CLIP.items():
        if re.match(mark, start, re.DOTALL):
            return UnsupportedVideo(f"The file is {kind}.")
    if known:
        return DamagedVideo(
            "The clip is cut off or corrupt, and its list of frames is missing. "
            "Send it again once the recording has ended."
        )
    for mark, name in _REFUSED.items():
        if re.match(mark, start):
            return UnsupportedVideo(f"The file's format is {name}, which can't be read. {_CONVERT}")
    return UnsupportedVideo(f"The file is not a video in any format that can be read. {_CONVERT}")
