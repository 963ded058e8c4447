"""Every error that users see. A `code` is stable; a `detail` gives the cause and the cure."""

from typing import Any, ClassVar


class Refusal(Exception):
    code: ClassVar[str] = "internal_error"

    def __init__(self, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.facts = facts

    def about_file(self, filename: str) -> "Refusal":
        return type(self)(f"{filename}: {self.detail}", **self.facts, filename=filename)


class Unauthorized(Refusal):
    code = "unauthorized"


class Forbidden(Refusal):
    code = "forbidden"


class NotFound(Refusal):
    code = "not_found"


class AlreadyExists(Refusal):
    code = "already_exists"


class ErasedMeanwhile(Refusal):
    """A deletion came after the request began, and wins over it."""

    code = "erased_meanwhile"


class LooksLikeOther(Refusal):
    code = "looks_like_other"


class UnlikeOwn(Refusal):
    code = "unlike_own"


class AmbiguousId(Refusal):
    """An export took the subject's id to a second gallery."""

    code = "ambiguous_id"


class ModelErased(Refusal):
    code = "model_erased"


class TooLarge(Refusal):
    code = "too_large"


class ExceedsMemory(TooLarge):
    """Within the fixed limits, but more than this process's memory budget can ever give."""


class UnsupportedImage(Refusal):
    code = "unsupported_image"


class UnsupportedVideo(Refusal):
    code = "unsupported_video"


class InvalidRequest(Refusal):
    code = "invalid_request"


class DamagedImage(Refusal):
    code = "damaged_image"


class DamagedVideo(Refusal):
    code = "damaged_video"


class NoFace(Refusal):
    code = "no_face"


class MultipleFaces(Refusal):
    code = "multiple_faces"


class PoorQuality(Refusal):
    code = "poor_quality"


class InvalidParams(InvalidRequest, ValueError):
    """A method or one of its parameters is unknown, of the wrong type or out of range."""


class CannotTrain(Refusal, ValueError):
    """The request is sound, but these images give nothing that can be fitted."""

    code = "cannot_train"


class NetworksUnavailable(Refusal):
    code = "networks_unavailable"


class InvalidNetwork(Refusal):
    code = "invalid_network"


class Overloaded(Refusal):
    code = "overloaded"


class MemoryBusy(Overloaded):
    """It would fit in the memory budget, but other work has held that for too long."""


class Interrupted(Refusal):
    code = "interrupted"


class Cancelled(Refusal):
    code = "cancelled"


class DatabaseUnavailable(Refusal):
    code = "database_unavailable"


class DiskFull(DatabaseUnavailable):
    """Clients see it as any outage. A deletion goes on, in the space that is held back for it."""


class ErasurePending(DatabaseUnavailable):
    """The deletion is committed, but its bytes are still on disk."""

    code = "erasure_pending"


def refusal_with_code(code: str, detail: str, **facts: Any) -> Refusal:
    """The refusal that a failed job recorded."""
    kinds = {kind.code: kind for kind in Refusal.__subclasses__()}
    return kinds.get(code, Refusal)(detail, **facts)
