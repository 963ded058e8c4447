"""What a route is, and who may call it. The key is checked before any of the body is read."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

from facespace.api.access import Access, admitted, authorize, key_of
from facespace.compreface.faults import Cause, Fault, reported_as
from facespace.errors import Unauthorized
from facespace.service import keys
from facespace.service.galleries import GalleryRow
from facespace.service.runtime.spaces import FeatureSpace

PREFIX = "/api/v1"

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_UNTIED = (
    "These routes take their gallery from the key, and this key is tied to none. Make one with "
    "`POST /v1/keys`, and give it the scope `write` and a `gallery`."
)


@dataclass(frozen=True)
class Call(Access):
    """A request whose key was accepted."""

    request: Request
    tied_gallery: GalleryRow | None

    @property
    def gallery(self) -> GalleryRow:
        assert self.tied_gallery is not None, "only recognition routes have a gallery"
        return self.tied_gallery

    def embedding_space(self) -> FeatureSpace:
        """The space for routes without a gallery: that of the key's gallery, or else SFace's."""
        tied_to, spaces = self.tied_gallery, self.service.spaces
        return spaces.of(tied_to) if tied_to and tied_to.embedder else spaces.sface

    @property
    def image_id(self) -> str:
        return str(self.request.path_params["image_id"]).lower()


Handler = Callable[[Call], Awaitable[Response]]


class Endpoint:
    """A route that anyone may call."""

    def __init__(
        self, method: str, path: str, answer: Callable[[Request], Awaitable[Response]]
    ) -> None:
        self.method = method
        self.path = PREFIX + path
        self.pattern = compile_path(self.path)[0]
        self.answer = answer


class Endpoints(list[Endpoint]):
    """Routes that need a key."""

    def add(self, method: str, path: str, scope: keys.Scope) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            answer = partial(_with_key, handler, scope, path.startswith("/recognition/"))
            self.append(Endpoint(method, path, answer))
            return handler

        return register


async def _with_key(
    handler: Handler, scope: keys.Scope, needs_gallery: bool, request: Request
) -> Response:
    with reported_as(Unauthorized, Cause.NO_KEY):
        key = key_of(request)
    # A key that is no UUID may still be FACESPACE_API_KEY, so its shape only picks the error.
    with reported_as(Unauthorized, Cause.WRONG_KEY if _UUID.fullmatch(key) else Cause.INVALID):
        caller, gallery = await authorize(request, key, scope, None)
    if needs_gallery and gallery is None:
        raise Fault(Cause.WRONG_KEY, _UNTIED)
    action = f"compreface_{handler.__name__}"
    async with admitted(request, action, scope, caller, gallery) as share:
        return await handler(Call(request.app.state.service, share, caller, request, gallery))
