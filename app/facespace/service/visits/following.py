"""What is known of one track: whose face it has, how far to trust it, and when to look again."""

from dataclasses import dataclass

from facespace.service.visits.captures import Capture, Captures, Moment
from facespace.service.visits.visitors import SAME
from facespace.vision import Box
from facespace.vision.video.tracking import Observation

# The standard score that a face needs to stay with its track's visitor. A strong face speaks for
# itself, so the track only allows for a head that has turned.
_STRONG_IF_UNBROKEN, _STRONG_IF_SMOOTH = 2.5, 4.0
# One person's poor faces may agree no better than strangers' do. So the more the head looks as it
# did in the last frame, the less the face has to. These are pairs of correlation and score.
_OTHER_HEAD, _SAME_HEAD = (0.5, 4.0), (0.85, 0.0)
# After a cut, a poor face needs at least this score. On an unbroken track, this score is enough.
_POOR = 1.5
# An unusable face says nothing of who it is, so it needs only a head that correlates this well.
_HEAD_ALONE = 0.75

# A track is embedded at every search until it has given one strong face, or so many others. From
# then on it pauses in between, unless the tracker sees something new.
_ENOUGH_CAPTURES = 12
_PAUSE_SECONDS = 0.95
_PAUSE_SECONDS_IF_NO_FACE = 0.35


@dataclass
class Following:
    first: Moment
    first_box: Box
    """When and where the present head came into view."""
    visitor_id: int | None = None
    _embedded_at: float = 0.0
    _pause: float = 0.0

    @property
    def settled(self) -> bool:
        return self._pause > 0

    def wants(self, observation: Observation, seconds: float) -> bool:
        """Whether an embedding of this face may add something. If so, one must be made."""
        wanted = observation.is_news or seconds >= self._embedded_at + self._pause
        if wanted:
            observation.track.embedded, self._embedded_at = observation.track.latest, seconds
        return wanted

    def found_no_face(self) -> None:
        self._pause = _PAUSE_SECONDS_IF_NO_FACE

    def found(self, visitor_id: int, captures: Captures) -> None:
        self.visitor_id = visitor_id
        seen_well = captures.best.strong or len(captures.kept) >= _ENOUGH_CAPTURES
        self._pause = _PAUSE_SECONDS if seen_well and not captures.wants_live_checks else 0


def is_same_head(observation: Observation) -> bool:
    return observation.smooth or observation.unbroken or observation.head_correlation >= _HEAD_ALONE


def score_to_stay(observation: Observation, capture: Capture, earlier: Captures) -> float:
    """How like its track's visitor a face must be, to be taken for theirs."""
    if capture.strong and earlier.best.strong:
        if observation.unbroken:
            return _STRONG_IF_UNBROKEN
        return _STRONG_IF_SMOOTH if observation.smooth else SAME
    (low, most), (high, least) = _OTHER_HEAD, _SAME_HEAD
    if observation.absent and (capture.clear or earlier.best.clear):
        return most
    if not (capture.usable and earlier.best.usable) and is_same_head(observation):
        return float("-inf")
    score = most + (least - most) * (observation.head_correlation - low) / (high - low)
    if observation.cut:
        score = max(score, _POOR)
    return min(score, _POOR if observation.unbroken else most)
