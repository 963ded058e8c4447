"""An evaluation's figures. The API, the command and the report all show these."""

from pydantic import Field

from facespace.kinds import Kind
from facespace.service.folders.records import FailedFile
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

    threshold: float | None = Field(description="The median over splits.")
    reason: str | None = Field(description="Why nobody was named, if so.")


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
    disagreement: float | None = Field(description="How often two members name different subjects.")
    double_fault: float | None = Field(description="How often two members are both wrong.")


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
    embedder: str | None = None
    train_per_subject: int | None
    params: Params
    subjects: int
    repeats: int
    failed_repeats: int = Field(
        description="Splits on which the method could not be trained. The figures leave them out."
    )
    error: str | None
    rank_one: float | None = Field(
        None, description="The share of probes whose subject ranks first. A tie is a miss."
    )
    rank_one_interval: list[float] | None = Field(
        None,
        description="A 95% interval for other people photographed like these: Wilson's, on "
        "the variance between subjects.",
    )
    rank_one_standard_error: float | None = Field(
        None, description="How far `rank_one` moves with the seed, on these same photos."
    )
    probes: int | None = None
    cmc: list[float] | None = Field(
        None, description="The share of probes whose subject is among the best 1, 2, ... up to 50."
    )
    open_set: OpenSetCurve | None = Field(
        None,
        description="Its thresholds are chosen by looking at the strangers, so it only "
        "compares methods.",
    )
    service: ServiceRates | None = None
    dimensions: int | None = None
    train_seconds: float | None = Field(None, description="The median over splits.")
    search_seconds: float | None = Field(
        None, description="The median for one probe of a batch, without making its features."
    )
    ensemble: EnsembleStudy | None = None
    groups: list[GroupRates] = Field(default_factory=list)

    @property
    def studies(self) -> dict[float | None, EnsembleFigures]:
        """An ensemble's studies by fraction, or its only one if it has no fraction."""
        if self.ensemble is None:
            return {}
        return {each.fraction: each for each in self.ensemble.by_fraction} or {None: self.ensemble}


class VerificationFigures(Record):
    """Every photo against every other, with no training. Over 15,000 photos, people are sampled."""

    embedder: str | None
    equal_error_rate: float = Field(description="Where the two rates below are equal.")
    genuine_pairs: int
    impostor_pairs: int
    fmr: list[float] = Field(description="Shares of the pairs of two people that match.")
    fnmr: list[float] = Field(description="At each, the share of one person's pairs that don't.")


class SkippedSubject(Record):
    subject: str
    image_count: int


class Evaluation(Record):
    results: list[MethodFigures]
    verification: list[VerificationFigures] = Field([], description="One for each embedder.")
    features: Kind
    embedder: str | None = Field(None, description="Null for pixels, and if several are compared.")
    protocol: str
    repeats: int
    seed: int
    false_match_rate: float
    image_count: int
    subject_count: int
    duplicate_images: int = Field(
        description="Images with identical features. They are kept, and flatter every method."
    )
    images_needed: int
    skipped_subjects: list[SkippedSubject] = Field(description="Those with too few images.")
    failed_to_enroll: list[FailedFile]
    unmatched_in_groups: list[str] = Field(
        [], description="What the command's groups file lists in vain."
    )
    outdated: bool | None = Field(
        None, description="Subjects, images or the embedder have changed since. Null for a folder."
    )

    @property
    def trained(self) -> list[MethodFigures]:
        return [entry for entry in self.results if entry.rank_one is not None]

    @property
    def embedders(self) -> list[str | None]:
        return list(dict.fromkeys(entry.embedder for entry in self.results))
