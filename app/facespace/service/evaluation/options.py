"""What an evaluation is asked to do. It names no path and no address."""

import reprlib
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from facespace.core.evaluation.protocols import Protocol
from facespace.core.matching.index import DEFAULT_FALSE_MATCH_RATE
from facespace.core.methods import METHODS, Method
from facespace.core.methods.nearest_mean import NearestMean
from facespace.errors import InvalidParams

EVALUATED: dict[str, type[Method]] = {NearestMean.name: NearestMean, **METHODS}


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _one_or_several(item: Any) -> BeforeValidator:
    """Accept one item or a list of them. A union type would give two errors for one mistake."""
    several = Annotated[list[item], _SEVERAL]
    return BeforeValidator(_listed, json_schema_input_type=item | several)


_SEVERAL = Field(min_length=1, max_length=20)
Name = Annotated[str, Field(json_schema_extra={"enum": list(EVALUATED)})]
Names = Annotated[list[Name], _SEVERAL, _one_or_several(Name)]
Size = Annotated[int, Field(ge=1, le=1000)]
Sizes = Annotated[list[Size], _SEVERAL, _one_or_several(Size)]
Fraction = Annotated[float, Field(ge=0.001, le=1)]


class EvaluationOptions(BaseModel):
    """Every option may be left out."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        json_schema_extra={
            "examples": [{"method": ["ifface", "nearest-mean"], "train_per_subject": 2}]
        },
    )

    method: Names | None = Field(
        None, description="One method or several. By default, all six and `nearest-mean`."
    )
    methods: Names | None = Field(None, description="Another name for `method`.")
    params: dict[str, Any] = Field(
        default_factory=dict,
        max_length=20,
        description="Each applies to those of the methods that have it; at least one must.",
    )
    train_per_subject: Sizes | None = Field(
        None,
        description="Images enrolled for each subject: one number or several. By default, half "
        "of what the median subject has, and 5 at most.",
    )
    repeats: int = Field(10, ge=1, le=1000, description="Random splits for each number of images.")
    seed: int = Field(0, ge=0, le=2**32 - 1, description="Seeds the splits.")
    protocol: Protocol = Field(
        "closed-set",
        description="`closed-set` trains on the gallery and probes with the other images. "
        "`open-set` also holds subjects out as strangers. `separate-subjects` trains on other "
        "people than the gallery's, and `separate-images` on other images of the same people.",
    )
    held_out_share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Share of the subjects who are strangers in `open-set`, or are only trained "
        "on in `separate-subjects`. By default half, or fewer if an open set of `pixels` would "
        "have too few subjects to set a threshold.",
    )
    false_match_rate: float = Field(
        # A plain default would go into OpenAPI, and generated clients would then always send it.
        default_factory=lambda: DEFAULT_FALSE_MATCH_RATE,
        gt=0,
        le=1,
        description="The gallery setting that the service's figures are for. By default, "
        "the gallery's own.",
    )
    max_probes: int = Field(
        5000,
        ge=1,
        le=100_000,
        description="A split with more probes, or more strangers' images, uses a random sample.",
    )
    ensemble_study: bool = Field(
        True, description="Also measure ensembles' members, and try each of `fractions`."
    )
    fractions: list[Fraction] = Field(
        [0.1, 0.25, 0.5, 0.9],
        max_length=10,
        description="Values of `fraction` that the ensemble study tries beside the chosen one.",
    )

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        if self.method is not None and self.methods is not None:
            raise ValueError("Give method or methods, not both.")
        taken = {name for method in self.create_methods() for name in method.params}
        for name in self.params:
            if name not in taken:
                raise InvalidParams(
                    f"None of the chosen methods has a parameter {reprlib.repr(name)}. "
                    f"They take {', '.join(sorted(taken)) or 'none'}."
                )
        return self

    def create_methods(self) -> list[Method]:
        """The chosen methods, unfitted, each with those of the params that it has."""
        methods = []
        for name in dict.fromkeys(self.method or self.methods or EVALUATED):
            if name not in EVALUATED:
                raise InvalidParams(
                    f"There is no method {reprlib.repr(name)}. Use one of {', '.join(EVALUATED)}."
                )
            own = {param.name for param in EVALUATED[name].parameters}
            methods.append(EVALUATED[name](**{k: v for k, v in self.params.items() if k in own}))
        return methods
