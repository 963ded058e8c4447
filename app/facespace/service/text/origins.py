"""Web origins, from how people type them to how browsers send them."""

import re

from pydantic import HttpUrl, ValidationError

from facespace.errors import InvalidRequest

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Quotes come with a JSON list, and with a quoted line of an env file.
_SEPARATORS = re.compile(r"""[\s,;"']+""")
_APP_ORIGIN = re.compile(r"(?!https?:|file:)[a-z][a-z0-9+.-]*://[\w.-]+/?", re.ASCII)


def parse_origins(text: str) -> tuple[str, ...]:
    return tuple(_origin(each) for each in _SEPARATORS.split(text) if each.strip("[]"))


def _origin(text: str) -> str:
    """A browser's spelling: lower case, ASCII, no default port and no last slash."""
    if text == "*" or _APP_ORIGIN.fullmatch(text.lower()):  # such as capacitor://localhost
        return text.lower().removesuffix("/")
    refusal = InvalidRequest(
        f"FACESPACE_CORS_ORIGINS holds {text!r}, which is not an origin. List them with commas, "
        "each with its scheme and no path or wildcard: https://app.example.org,http://localhost:5173"
    )
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise refusal from None
    if url.path != "/" or url.query or url.fragment or url.username or "*" in text:
        raise refusal
    port = "" if url.port == _DEFAULT_PORTS[url.scheme] else f":{url.port}"
    return f"{url.scheme}://{url.host}{port}"
