"""The reporter's outlet to the database. What can't be stored now waits for a later try."""

from collections.abc import Iterable

from facespace.service.features.opening import OpenGallery
from facespace.service.visits import keeping
from facespace.service.visits.stays import Stay

_PROLONGING_SECONDS = 15.0


class Logbook:
    def __init__(self) -> None:
        self._waiting: list[Stay] = []
        self._withdrawn: list[Stay] = []

    def enter(self, stay: Stay) -> None:
        if stay not in self._waiting:
            self._waiting.append(stay)

    def withdraw(self, stay: Stay) -> None:
        """Take a nameless stay out of the log, as it has turned out to be part of another."""
        self._waiting = [each for each in self._waiting if each is not stay]
        self._withdrawn.append(stay)

    def write(self, gallery: OpenGallery, under_way: Iterable[Stay], now: float) -> None:
        """A visit is stored on arrival, and then followed to its end. Safe to repeat."""
        while self._withdrawn:
            keeping.withdraw(gallery, self._withdrawn[0])
            del self._withdrawn[0]
        self._waiting.sort(key=lambda stay: stay.visitor.first)
        while self._waiting:
            stay = self._waiting[0]
            keeping.keep(gallery, stay)
            stay.stored_until = stay.visitor.last.seconds
            del self._waiting[0]
        for stay in under_way:
            since, last_seen = stay.stored_until, stay.visitor.last.seconds
            if since is not None and since < last_seen and since + _PROLONGING_SECONDS <= now:
                keeping.prolong(gallery, stay)
                stay.stored_until = last_seen

    def give_up(self, before: float) -> list[Stay]:
        """Drop and return the waiting stays that ended before then."""
        lost = [stay for stay in self._waiting if stay.visitor.last.seconds < before]
        self._waiting = [stay for stay in self._waiting if stay not in lost]
        return lost
