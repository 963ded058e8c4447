"""One method on one split. This is the unit of work that goes to another process or machine."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation.ensemble_study import Study, study
from facespace.core.evaluation.metrics import mate_ranks, subject_scores
from facespace.core.evaluation.protocols import Split
from facespace.core.matching.index import GalleryIndex
from facespace.core.methods import METHODS, Method
from facespace.core.methods.algebra import blocks
from facespace.core.methods.base import Mapper
from facespace.core.methods.ensemble import Ensemble
from facespace.core.threshold import Comparator
from facespace.errors import CannotTrain
from facespace.service.evaluation.options import EvaluationOptions

STUDY_PROBES = 500


@dataclass(frozen=True)
class Answers:
    """What a gallery with this model would have said."""

    threshold: float | None  # the median over the searches
    reason: str | None
    named_rightly: NDArray[np.bool_]  # for each probe
    named_wrongly: NDArray[np.bool_]
    strangers_named: NDArray[np.bool_]  # for each stranger's image


@dataclass(frozen=True)
class TrialOutcome:
    params: dict[str, object]
    dimensions: int
    probes: Integers
    strangers: Integers
    ranks: Integers
    mated_scores: Floats  # the best score of each search
    stranger_scores: Floats
    answers: Answers
    train_seconds: float
    search_seconds: float  # for each probe
    studies: dict[float | None, Study]  # by fraction, the chosen one first


def run_trial(
    vectors: Floats,
    labels: Integers,
    comparator: Comparator,
    split: Split,
    method: Method,
    options: EvaluationOptions,
    mapper: Mapper = map,
) -> TrialOutcome | CannotTrain:
    """A method that can't train on a split is a finding, so its error is returned."""
    features = comparator.for_model(vectors)
    training = features[split.training]

    def fit(**changes: object) -> Method:
        fresh = type(method)(**method.params | changes)
        return fresh.fit(training, labels[split.training], kind=comparator.kind, mapper=mapper)

    started = time.perf_counter()
    try:
        model = fit()
    except CannotTrain as error:
        return error.with_traceback(None)  # its frames hold the training matrices
    train_seconds = time.perf_counter() - started

    rows = split.gallery[np.argsort(labels[split.gallery], kind="stable")]
    subjects, classes = np.unique(labels[rows], return_inverse=True)
    # `nearest-mean` stands for the untrained matcher, which ranks in the comparator's projection.
    trained = model.name in METHODS
    ranked = features if trained else comparator.project(features)
    gallery = ranked[rows]
    mates = np.searchsorted(subjects, labels[split.probes])
    templates, owners = model.enroll(gallery, classes)

    # Strangers go through the same search, with a mate whose rank is then dropped.
    searched = np.concatenate([split.probes, split.strangers])
    padded_mates = np.pad(mates, (0, len(split.strangers)))
    ranks, best = np.empty(len(searched), np.intp), np.empty(len(searched), np.float32)
    started = time.perf_counter()
    for block in blocks(len(searched), 4 * max(len(templates), features.shape[1])):
        scores = subject_scores(model.compare(ranked[searched[block]], templates, owners), owners)
        ranks[block], best[block] = mate_ranks(scores, padded_mates[block]), scores.max(axis=1)
    search_seconds = (time.perf_counter() - started) / len(searched)
    del templates

    studies = {}
    if isinstance(model, Ensemble) and options.ensemble_study:
        sample = np.linspace(0, len(mates) - 1, min(len(mates), STUDY_PROBES)).round().astype(int)
        chosen = model.params.get("fraction")
        for fraction in dict.fromkeys([chosen, *(options.fractions if chosen else [])]):
            variant = model if fraction == chosen else fit(fraction=fraction)
            assert isinstance(variant, Ensemble)
            enrolled = variant.enroll(gallery, classes)
            probes = features[split.probes[sample]]
            studies[fraction] = study(variant, probes, mates[sample], *enrolled)

    if options.false_match_rate == 1:  # a closed set names whoever ranks first
        right = ranks[: len(mates)] == 1
        answers = Answers(None, None, right, ~right, np.ones(len(split.strangers), bool))
    else:
        index = GalleryIndex(comparator, features.shape[1], model if trained else None)
        index.put(vectors[rows], classes)
        answers = _ask_service(index, vectors, searched, mates, options.false_match_rate)
    return TrialOutcome(
        params=model.params,
        dimensions=model.dimensions,
        probes=split.probes,
        strangers=split.strangers,
        ranks=ranks[: len(mates)],
        mated_scores=best[: len(mates)],
        stranger_scores=best[len(mates) :],
        answers=answers,
        train_seconds=train_seconds,
        search_seconds=search_seconds,
        studies=studies,
    )


def _ask_service(
    index: GalleryIndex, features: Floats, searched: Integers, mates: Integers, rate: float
) -> Answers:
    names, thresholds = np.empty(len(searched), np.intp), np.empty(len(searched))
    for block in blocks(len(searched), 4 * max(index.subject_count, features.shape[1])):
        probes = features[searched[block]]
        search = index.search(probes, top_k=1, false_match_rate=rate, one_photo=False)
        names[block] = [-1 if match.subject is None else match.subject for match in search.matches]
        thresholds[block] = [match.threshold for match in search.matches]
    members, strangers = np.split(names, [len(mates)])
    return Answers(
        float(np.median(thresholds)),
        search.reason,
        named_rightly=members == mates,
        named_wrongly=(members >= 0) & (members != mates),
        strangers_named=strangers >= 0,
    )
