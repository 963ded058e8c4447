"""An evaluation's figures as the API gives them. docs/evaluation.md says what each one means."""

from pydantic import Field

from facespace.kinds import Kind
from facespace.service.models.records import Params
from facespace.service.runtime.records import Record


class OpenSetCurve(Record):
    stranger_probes: int
    strangers: int | None = Field(None, description="How many people those probes show.")
    fpir: list[float] = Field(description="Shares of strangers who are given a name.")
    fnir: list[float] = Field(description="At each of those, the share of members not named.")


class ErrorRates(Record):
    """A rate with no search behind it is null."""

    fnir: float | None = Field(description="The share of members who don't get their own name.")
    misnamed: float | None = Field(description="The share of members who get another's name.")
    fpir: float | None = Field(description="The share of strangers who get a name.")


class ServiceRates(ErrorRates):
    """What a gallery would have answered, with its own thresholds."""

    threshold: float | None
    reason: str | None


class GroupRates(ErrorRates):
    group: str
    member_tries: int
    members: int
    stranger_tries: int
    strangers: int


class MemberSpread(Record):
    """The rank-one rates of an ensemble's members, each by itself."""

    minimum: float
    lower_quartile: float
    median: float
    upper_quartile: float
    maximum: float


class Diversity(Record):
    disagreement: float | None
    double_fault: float | None


class EnsembleFigures(Record):
    members: list[int]
    rank_one: list[float] = Field(description="For each of those numbers of members.")
    member_spread: MemberSpread
    diversity: Diversity


class FractionFigures(EnsembleFigures):
    fraction: float


class EnsembleStudy(EnsembleFigures):
    by_fraction: list[FractionFigures]


class MethodFigures(Record):
    """One method, at one number of images. Figures are null if no repeat could be trained."""

    method: str
    train_per_subject: int | None
    params: Params
    subjects: int
    repeats: int
    failed_repeats: int
    error: str | None
    rank_one: float | None
    rank_one_interval: list[float] | None
    rank_one_standard_error: float | None
    probes: int | None
    cmc: list[float] | None
    open_set: OpenSetCurve | None
    service: ServiceRates | None
    dimensions: int | None
    train_seconds: float | None
    search_seconds: float | None
    ensemble: EnsembleStudy | None
    groups: list[GroupRates] = Field(default_factory=list)


class SkippedSubject(Record):
    subject: str
    image_count: int


class RefusedFile(Record):
    file: str
    code: str
    detail: str


class Evaluation(Record):
    results: list[MethodFigures]
    features: Kind
    embedder: str | None = None
    protocol: str
    repeats: int
    seed: int
    false_match_rate: float
    image_count: int
    subject_count: int
    duplicate_images: int
    images_needed: int
    skipped_subjects: list[SkippedSubject] = Field(description="Those with too few images.")
    failed_to_enroll: list[RefusedFile]
    outdated: bool | None = Field(
        None, description="Subjects, images or the embedder have changed since. Null if unknown."
    )
