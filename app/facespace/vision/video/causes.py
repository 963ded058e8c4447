"""Why a connection failed, in words that are safe to print."""

from http.client import HTTPException
from urllib.error import HTTPError

import av

from facespace.errors import Refusal


def cause_of(error: Exception) -> str:
    """A library's whole message is never given, since it may hold an address and its password."""
    if isinstance(error, Refusal):
        return error.detail.rstrip(".")
    if isinstance(error, HTTPError):
        return f"it answered {error.code}"
    if isinstance(reason := getattr(error, "reason", None), Exception):
        return cause_of(reason)
    if isinstance(error, av.ExitError | TimeoutError):
        return "it doesn't answer"
    if fault := getattr(error, "verify_message", None):
        return f"its certificate can't be trusted: {fault.rstrip('.')}"
    if isinstance(error, HTTPException):
        return "its answer can't be read"
    return getattr(error, "strerror", None) or f"it failed with {type(error).__name__}"
