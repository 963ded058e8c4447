"""A method's parameters, declared once for checking, for the API and for the console's form."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any, Literal

from facespace.errors import InvalidParams

MAX_DIRECTIONS = 1_000_000


@dataclass(frozen=True)
class Param:
    """One parameter. A default of None leaves the value to the data, and may be asked for."""

    name: str
    type: Literal["integer", "number", "string"]
    default: float | str | None
    description: str
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] | None = None

    def describe(self) -> dict[str, Any]:
        return {**asdict(self), "choices": list(self.choices) if self.choices else None}

    def check(self, value: Any) -> float | str | None:
        """The value as JSON holds it, or InvalidParams."""
        if value is None and self.default is None:
            return None
        if self.choices:
            if isinstance(value, str) and value in self.choices:
                return value
            raise self._refusal(" or ".join(map(repr, self.choices)), value)
        numeric: bool = isinstance(value, Real) and not isinstance(value, bool)
        if numeric and self.minimum <= value <= self.maximum:  # NaN fails both comparisons
            if self.type == "number":
                return float(value)
            if value == int(value):
                return int(value)
        noun = "a whole number" if self.type == "integer" else "a number"
        raise self._refusal(f"{noun} from {self.minimum} to {self.maximum}", value)

    def _refusal(self, wanted: str, value: Any) -> InvalidParams:
        unprintable = isinstance(value, Integral) and abs(int(value)) > 10**30
        given = "a number that large" if unprintable else reprlib.repr(value)
        return InvalidParams(f"The parameter {self.name} must be {wanted}, not {given}.")


def check_params(
    method: str, declared: Sequence[Param], given: Mapping[str, object]
) -> dict[str, Any]:
    """Every declared parameter, with its checked value or its default."""
    names = [param.name for param in declared]
    for name in given:
        if name not in names:
            raise InvalidParams(
                f"{method} has no parameter {reprlib.repr(name)}. "
                f"It takes {', '.join(names) or 'none'}."
            )
    return {param.name: param.check(given.get(param.name, param.default)) for param in declared}


def direction_count(name: str, default: int | None, description: str, minimum: int = 1) -> Param:
    return Param(name, "integer", default, description, minimum, MAX_DIRECTIONS)


def share(name: str, default: float, description: str) -> Param:
    return Param(name, "number", default, description, 0.001, 1)
