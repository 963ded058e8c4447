"""Logs: one JSON object a line, on standard error, with no name, key or image in it."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_FACTS = ("method", "route", "status", "milliseconds", "job", "kind")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.entry(record))

    def entry(self, record: logging.LogRecord) -> dict[str, object]:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
        }
        if current := request_id.get():
            entry["request_id"] = current
        entry.update({name: getattr(record, name) for name in _FACTS if hasattr(record, name)})
        if record.exc_info and (error := record.exc_info[1]):
            # Its kind and place, but not its message, which may quote what a user sent.
            entry["error"] = type(error).__name__
            entry["trace"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        return entry


class TerminalFormatter(JsonFormatter):
    """Writes the facts of a JSON entry as one plain line, for a person who is watching."""

    def format(self, record: logging.LogRecord) -> str:
        entry = self.entry(record)
        start = [f"{entry.pop(name)}" for name in ("time", "level", "message")]
        return " ".join([*start, *(f"{name}={value}" for name, value in entry.items())])


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(TerminalFormatter() if handler.stream.isatty() else JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("facespace").setLevel(logging.INFO)
    # It quotes the bytes of a malformed upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
