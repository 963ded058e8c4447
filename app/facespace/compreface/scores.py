"""Our decisions, as numbers that give the same decisions at clients' default thresholds.

CompreFace decides nothing: its clients cut `similarity` somewhere from 0.4 to 0.8. So no
similarity of ours lies in that range.
"""

from itertools import accumulate
from typing import Any

from facespace.service.recognition.comparison import Comparison
from facespace.service.recognition.searching import NamedSearch

# A Home Assistant integration keeps only what is above 0.8.
LEAST_NAMED = 0.81
# Double Take rounds before it compares with 0.4.
MOST_UNKNOWN = 0.39
# CompreFace's default `det_prob_threshold`, which must keep every face that we find.
LEAST_PROBABILITY = 0.85
_DETECTOR_FLOOR = 0.7
_DECIMALS = 5

NOBODY = {"subject": "unknown", "similarity": 0.0}


def _clamp(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def _above(value: float, floor: float, least: float) -> float:
    """Map `floor`..1 to `least`..1. Steeply at first: CompreFace's good matches crowd near 1."""
    shortfall = _clamp((1 - value) / (1 - floor)) if floor < 1 else 0.0
    return round(1 - (1 - least) * shortfall**3, _DECIMALS)


def similarity(named: bool, score: float, threshold: float | None) -> float:
    """Map our score to CompreFace's similarity. `threshold` is None in a closed set."""
    if named:
        return _above(score, threshold or 0.0, LEAST_NAMED)
    return round(MOST_UNKNOWN * _clamp(score), _DECIMALS)


def probability(confidence: float) -> float:
    return _above(confidence, _DETECTOR_FLOOR, LEAST_PROBABILITY)


def of_comparison(comparison: Comparison) -> float:
    return similarity(comparison.match, comparison.score, comparison.threshold)


def claim(name: str, comparison: Comparison, *, match_only: bool) -> dict[str, Any]:
    """With `match_only`, as for an `identify` key, a non-match shows neither name nor score."""
    if match_only and not comparison.match:
        return NOBODY
    return {"subject": name, "similarity": of_comparison(comparison)}


def candidates(found: NamedSearch, *, match_only: bool) -> list[list[dict[str, Any]]]:
    """Each probe's subjects, best first. No list is empty, as Viseron reads its first unchecked."""
    lists = []
    for match in found.search.matches:
        shown = [
            each for each in match.candidates if not match_only or each.subject == match.subject
        ]
        if match.reason == "not_live":
            shown = []  # some clients show the nearest name however low its similarity
        values = [
            similarity(each.subject == match.subject, each.score, match.threshold) for each in shown
        ]
        # A model may rank a lower score first, and a client that sorts must keep that order.
        listed = [
            {"subject": found.identities[each.subject].name, "similarity": value}
            for each, value in zip(shown, accumulate(values, min), strict=True)
        ]
        lists.append(listed or [NOBODY])
    return lists
