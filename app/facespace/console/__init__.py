"""The web console: static files that speak to the public API and to nothing else."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parent
# Python's own guess comes from the registry on Windows, which often calls a script plain text.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}

# With Trusted Types required and none defined, the browser refuses to parse any string as markup.
_CONSOLE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "media-src blob:; connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
# A report has inline styles. A `srcdoc` or blob frame would inherit the console's ban on them.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'; sandbox allow-same-origin"
)


class _RevalidatedFiles(StaticFiles):
    """Cached, but checked on each use, so that an upgrade never mixes old and new modules."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = media_type
        return response


def mount(app: FastAPI) -> None:
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def console() -> Response:
        return _page("console.html", _CONSOLE_POLICY)

    @app.api_route("/kiosk", methods=["GET", "HEAD"], include_in_schema=False)
    async def kiosk() -> Response:
        return _page("kiosk.html", _CONSOLE_POLICY)

    @app.get("/console/report-frame", include_in_schema=False)
    async def report_frame() -> Response:
        return _page("report-frame.html", _REPORT_POLICY)

    app.mount("/console", _RevalidatedFiles(directory=_FOLDER / "static"))


def _page(name: str, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"}
    return FileResponse(_FOLDER / "pages" / name, headers=headers, media_type="text/html")
