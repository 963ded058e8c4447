"""The answers to the small reads of every request, kept until anyone writes to the database."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from facespace.service.runtime.service import Service

Answer = TypeVar("Answer")

_MAX_ANSWERS = 1024


class Memo(Generic[Answer]):
    """Never stale. On a database that has no `write_stamp`, it keeps nothing."""

    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._kept: tuple[int | None, dict[Hashable, Answer]] = (None, {})

    def known(self, question: Hashable) -> Answer | None:
        """Never waits, so the event loop may ask."""
        return self._current().get(question)

    def get(self, question: Hashable, read: Callable[[], Answer]) -> Answer:
        # Taken before the read: if a write comes between, the answer goes under an old stamp.
        answers = self._current()
        if question not in answers:
            answers[question] = read()
        return answers[question]

    def tidy(self) -> None:
        """Drop what may have been erased."""
        self._current()

    def _current(self) -> dict[Hashable, Answer]:
        stamp = self._database.write_stamp()
        kept_at, answers = self._kept
        if stamp is None or stamp != kept_at or len(answers) >= _MAX_ANSWERS:
            answers = {}
            self._kept = stamp, answers
        return answers
