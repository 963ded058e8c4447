"""The distribution of impostor scores among embeddings."""

import math
from dataclasses import dataclass
from statistics import NormalDist

_EXACT = NormalDist()
# Most sets of faces have too few pairs of people to confirm a rarer chance than this, and the one
# that has enough shows more look-alikes there than a normal distribution would.
_LAST_MEASURED = 3e-4
_LAST_Z = -_EXACT.inv_cdf(_LAST_MEASURED)
_HAZARD = _EXACT.pdf(_LAST_Z) / _LAST_MEASURED


@dataclass(frozen=True)
class Normal:
    """A normal distribution whose far tail is exponential, and so falls more slowly."""

    mean: float = 0.0
    deviation: float = 1.0

    def level(self, chance: float) -> float:
        if chance >= _LAST_MEASURED:
            z = -_EXACT.inv_cdf(chance)
        else:
            z = _LAST_Z + math.log(_LAST_MEASURED / chance) / _HAZARD
        return self.mean + self.deviation * z

    def chance(self, score: float) -> float:
        z = (score - self.mean) / self.deviation
        if z <= _LAST_Z:
            return math.erfc(z / math.sqrt(2)) / 2
        return _LAST_MEASURED * math.exp((_LAST_Z - z) * _HAZARD)

    def toward(self, other: "Normal", share: float) -> "Normal":
        return Normal(
            self.mean + share * (other.mean - self.mean),
            self.deviation + share * (other.deviation - self.deviation),
        )


@dataclass(frozen=True)
class Strictest:
    """At each score, whichever of several estimates lets the fewest strangers in."""

    estimates: list[Normal]

    def level(self, chance: float) -> float:
        return max(each.level(chance) for each in self.estimates)

    def chance(self, score: float) -> float:
        return max(each.chance(score) for each in self.estimates)


STANDARD = Normal()
