"""One person in front of the camera, and what their frames have shown so far."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakSet

from facespace.core.matching.pooling import Pool
from facespace.service.visits.samples import Moment, Sample
from facespace.vision import LIVE, Box
from facespace.vision.images.portraits import Portrait

Portray = Callable[[], Portrait]
"""Makes a sample's portrait, which only the best sample so far needs."""


@dataclass(frozen=True)
class Evidence:
    """What a decision rests on. Evidence adds with `+`."""

    pool: Pool | None = None
    """The usable faces. Where liveness is checked, only those that passed by themselves, so that
    a name never rests on a print while the liveness comes from another face."""
    samples: int = 0
    live_total: float = 0.0
    live_checks: int = 0

    @classmethod
    def of(cls, sample: Sample) -> Self:
        counts = sample.usable and (sample.live is None or sample.live >= LIVE)
        checks = int(sample.live is not None)
        return cls(sample.pool if counts else None, int(sample.usable), sample.live or 0, checks)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.pool + other.pool if self.pool and other.pool else self.pool or other.pool,
            self.samples + other.samples,
            self.live_total + other.live_total,
            self.live_checks + other.live_checks,
        )

    @property
    def live(self) -> float | None:
        return self.live_total / self.live_checks if self.live_checks else None


@dataclass(eq=False)
class Visitor:
    first: Moment
    last: Moment
    first_box: Box
    last_box: Box
    best: Sample
    portrait: Portrait
    """Of the best sample."""
    latest: Sample
    appearance: Pool
    """Tells this person from the others in view. Unlike the evidence, it includes a print."""
    evidence: Evidence
    seen_with: "WeakSet[Visitor]" = field(default_factory=WeakSet)
    """Those who shared a frame with this visitor, and so are other people."""
    better_neighbours: "WeakSet[Visitor]" = field(default_factory=WeakSet)
    """Those with a better face whom the same track showed just before or after."""

    # What a watcher has done about the visitor so far.
    checks: int = 0
    checked_samples: int = 0
    reported: bool = False
    reported_subject: int | None = None

    @classmethod
    def of(cls, sample: Sample, portray: Portray) -> Self:
        moment, box = sample.moment, sample.face.box
        portrait, evidence = portray(), Evidence.of(sample)
        return cls(moment, moment, box, box, sample, portrait, sample, sample.pool, evidence)

    @property
    def seconds(self) -> float:
        return self.last.seconds - self.first.seconds

    def add(self, sample: Sample, portray: Portray) -> None:
        """Pool a face that is known to be this person's."""
        self._pool(sample, sample.pool, Evidence.of(sample))
        if sample.merit > self.best.merit:
            self.best, self.portrait = sample, portray()

    def start_over(self, sample: Sample, portray: Portray) -> None:
        """Keep this face in place of worse ones, which it is too unlike to be pooled with."""
        self.best, self.portrait = sample, portray()
        self.latest, self.appearance, self.evidence = sample, sample.pool, Evidence.of(sample)
        self.checked_samples = 0

    def absorb(self, other: "Visitor") -> None:
        """Take over a later visitor who turned out to be the same person."""
        self._pool(other.latest, other.appearance, other.evidence)
        if other.best.merit > self.best.merit:
            self.best, self.portrait = other.best, other.portrait
        self.span(other)
        for companion in other.seen_with:
            self.seen_with.add(companion)
            companion.seen_with.add(self)
        self.checks += other.checks
        self.reported = self.reported or other.reported
        self.reported_subject = self.reported_subject or other.reported_subject

    def span(self, other: "Visitor") -> None:
        if other.first.frame < self.first.frame:
            self.first, self.first_box = other.first, other.first_box
        if other.last.frame > self.last.frame:
            self.last, self.last_box = other.last, other.last_box

    def _pool(self, latest: Sample, appearance: Pool, evidence: Evidence) -> None:
        # Unusable faces resemble each other, whoever they are of. They count only until there
        # is a usable one.
        if latest.usable or not self.best.usable:
            same_kind = latest.usable == self.best.usable
            self.appearance = self.appearance + appearance if same_kind else appearance
            self.latest = latest
        self.evidence += evidence
