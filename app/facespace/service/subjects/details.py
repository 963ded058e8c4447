"""What is kept about a subject beside the name: a display name, and metadata."""

import json
from typing import Any, TypedDict

from facespace.errors import InvalidRequest
from facespace.service.text.names import checked_text
from facespace.store.subjects import SubjectRow

MAX_METADATA_BYTES = 4096
_MAX_METADATA_DEPTH = 32


class Details(TypedDict, total=False):
    """What is left out stays as it is. None, a blank name or empty metadata clears."""

    display_name: str | None
    metadata: dict[str, Any] | None


def checked_details(details: Details) -> Details:
    """The details as they will be stored."""
    checked = Details()
    if "display_name" in details:
        text = (details["display_name"] or "").strip()
        checked["display_name"] = checked_text(text, "display name") if text else None
    if "metadata" in details:
        _check_metadata(details["metadata"])
        checked["metadata"] = details["metadata"] or None
    return checked


def filled_in(subject: SubjectRow, display_name: str | None, metadata: Any) -> Details:
    """The subject's own details, with the given ones where it has none."""
    return Details(
        display_name=subject.display_name or display_name, metadata=subject.metadata or metadata
    )


def joined(kept: SubjectRow, other: SubjectRow) -> Details:
    """The details of two subjects who are merged. Where both have one, the kept subject's stays."""
    own = kept.metadata or {}
    metadata = own | {key: value for key, value in (other.metadata or {}).items() if key not in own}
    try:
        _check_metadata(metadata)
    except InvalidRequest as refusal:
        detail = f"The two subjects' metadata don't fit together. {refusal.detail} Remove some."
        raise InvalidRequest(detail) from None
    return Details(display_name=kept.display_name or other.display_name, metadata=metadata or None)


def as_merge_patch(subject: SubjectRow, details: Details) -> Details:
    """The details that result if `metadata` changes only the keys that it names (RFC 7396)."""
    patch = details.get("metadata")
    if patch is None or _is_deeper(patch, _MAX_METADATA_DEPTH):  # which is refused as it stands
        return details
    return details | Details(metadata=_patched(subject.metadata, patch))


def _patched(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(value) if isinstance(value, dict) else {}
    for key, change in patch.items():
        result[key] = _patched(result.get(key), change)
        if change is None:
            del result[key]
    return result


def _check_metadata(metadata: dict[str, Any] | None) -> None:
    if _is_deeper(metadata, _MAX_METADATA_DEPTH):
        raise InvalidRequest(f"The metadata may be nested {_MAX_METADATA_DEPTH} deep at most.")
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except ValueError:
        raise InvalidRequest("The metadata may hold only finite numbers and valid text.") from None
    if size > MAX_METADATA_BYTES:
        raise InvalidRequest(
            f"The metadata takes {size:,} bytes as JSON, and may take {MAX_METADATA_BYTES:,}."
        )


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(each, levels - 1) for each in inner)
