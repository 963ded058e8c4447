"""Errors as CompreFace's clients know them: a status, a numbered code and a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from starlette.responses import JSONResponse, Response

from facespace import errors
from facespace.api import problems


class Cause(Enum):
    """The HTTP status, and CompreFace's code."""

    NO_ROUTE = 404, 0
    ERASED_MEANWHILE = 409, 0
    TOO_LARGE = 413, 0
    WRONG_CONTENT_TYPE = 415, 0
    UNEXPECTED = 500, 0
    MISSING_FIELD = 400, 5
    SMALL_SCOPE = 403, 10
    WRONG_KEY = 404, 10
    NO_KEY = 400, 20
    NOT_AN_IMAGE = 400, 21
    INVALID = 400, 26
    NO_FACE = 400, 28
    SEVERAL_FACES = 400, 31
    MISSING_PARAMETER = 400, 33
    MISSING_PART = 400, 34
    FORBIDDEN_CHARACTER = 400, 36
    UNAVAILABLE = 503, 41
    NO_SUBJECT = 404, 42
    SUBJECT_EXISTS = 400, 43
    NO_IMAGE = 404, 44


_CAUSES: dict[type[errors.Refusal], Cause] = {
    errors.Forbidden: Cause.SMALL_SCOPE,
    # A missing gallery. Routes use `reported_as` for a missing subject or image.
    errors.NotFound: Cause.WRONG_KEY,
    errors.AlreadyExists: Cause.SUBJECT_EXISTS,
    errors.ErasedMeanwhile: Cause.ERASED_MEANWHILE,
    errors.TooLarge: Cause.TOO_LARGE,
    errors.ExceedsMemory: Cause.TOO_LARGE,
    # Not 28 as in CompreFace, which clients take for a good photo with nobody in it.
    errors.UnsupportedImage: Cause.NOT_AN_IMAGE,
    errors.DamagedImage: Cause.NOT_AN_IMAGE,
    errors.InvalidRequest: Cause.INVALID,
    errors.NoFace: Cause.NO_FACE,
    errors.PoorQuality: Cause.NO_FACE,
    **{kind: Cause.UNAVAILABLE for kind, status in problems.STATUS.items() if status == 503},
}
# Our own message advises a form field that these routes don't have.
_SEVERAL_FACES = "The photo shows several faces of like size. Crop it to the one that you mean."


class Fault(Exception):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message

    @classmethod
    def of(cls, refusal: errors.Refusal) -> "Fault":
        if isinstance(refusal, errors.MultipleFaces):
            return cls(Cause.SEVERAL_FACES, _SEVERAL_FACES)
        return cls(_CAUSES.get(type(refusal), Cause.UNEXPECTED), refusal.detail)

    def response(self) -> Response:
        status, code = self.cause.value
        headers = {"Retry-After": "2"} if self.cause is Cause.UNAVAILABLE else None
        return JSONResponse({"message": self.message, "code": code}, status, headers)


@contextmanager
def reported_as(kind: type[errors.Refusal], cause: Cause) -> Iterator[None]:
    """Within the block, answer that kind of refusal with `cause` instead of its usual one."""
    try:
        yield
    except kind as refusal:
        raise Fault(cause, refusal.detail) from None
