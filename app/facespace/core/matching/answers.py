"""What a gallery's index answers. All numbers are plain, finite Python numbers."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal[
    "below_threshold",
    "known_stranger",
    "better_face",
    "poor_quality",
    "not_live",
    "empty_gallery",
    "uncalibrated",
]


@dataclass(frozen=True, slots=True)
class RankedSubject:
    subject: int
    score: float  # decides whether the subject is named
    model_score: float  # orders the candidates


@dataclass(frozen=True, slots=True)
class Match:
    subject: int | None
    score: float | None
    threshold: float | None  # that the score must reach; None in a closed set or an empty gallery
    stranger_chance: float | None  # that a stranger would match someone this well in this gallery
    candidates: list[RankedSubject]
    reason: Reason | None  # why there is no name
    stranger: int | None = None  # the known stranger whose face it is


@dataclass(frozen=True, slots=True)
class Search:
    threshold: float | None  # the lowest for a good probe, or for these; None in a closed set
    reason: str | None  # a sentence, when nobody can be named
    matches: list[Match]


@dataclass(frozen=True, slots=True)
class OneToOne:
    match: bool
    score: float
    threshold: float
    stranger_chance: float | None  # that a stranger would score this high against this subject
    reason: Reason | None
    stranger: int | None = None
