"""The repeats of one method, as one entry of the result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facespace.core.arrays import Integers
from facespace.core.evaluation.ensemble_study import Study
from facespace.core.evaluation.metrics import confidence_interval, cumulative_match, fnir_at_fpir
from facespace.core.methods import Method
from facespace.errors import CannotTrain
from facespace.service.evaluation.records import (
    Diversity,
    EnsembleFigures,
    EnsembleStudy,
    FractionFigures,
    GroupRates,
    MemberSpread,
    MethodFigures,
    OpenSetCurve,
    ServiceRates,
)
from facespace.service.evaluation.trial import Answers, TrialOutcome

_Chosen = NDArray[np.bool_] | slice

CMC_RANKS = 50
FPIRS = np.array([*(round(m * 10.0**e, 4) for e in (-4, -3, -2, -1) for m in (1, 2, 3, 5, 7)), 1])


def summarise(
    method: Method,
    outcomes: Sequence[TrialOutcome | CannotTrain],
    labels: Integers,
    groups: Mapping[str, Sequence[int]],
    *,
    size: int | None,
    n_subjects: int,
    embedder: str | None,
) -> MethodFigures:
    """Figures are over the repeats that could be trained. They are null if none could."""
    trials = [outcome for outcome in outcomes if isinstance(outcome, TrialOutcome)]
    errors = [str(outcome) for outcome in outcomes if not isinstance(outcome, TrialOutcome)]
    figures = MethodFigures(
        method=method.name,
        embedder=embedder,
        train_per_subject=size,
        subjects=n_subjects,
        params=trials[0].params if trials else method.params,
        repeats=len(outcomes),
        failed_repeats=len(errors),
        error=errors[0] if errors else None,
    )
    if not trials:
        return figures
    ranks = np.concatenate([trial.ranks for trial in trials])
    probes = np.concatenate([trial.probes for trial in trials])
    interval = confidence_interval(ranks == 1, labels[probes], len(np.unique(probes)))
    figures.rank_one, figures.rank_one_interval = rounded(np.mean(ranks == 1)), rounded(interval)
    if len(trials) > 1:
        each = [np.mean(trial.ranks == 1) for trial in trials]
        figures.rank_one_standard_error = rounded(np.std(each, ddof=1) / np.sqrt(len(each)))
    figures.probes = len(ranks)
    figures.cmc = rounded(cumulative_match(ranks, min(figures.subjects, CMC_RANKS)))
    figures.open_set, figures.service = _open_set(trials, labels), _service(trials)
    figures.dimensions = round(float(np.mean([trial.dimensions for trial in trials])))
    figures.train_seconds = float(np.median([trial.train_seconds for trial in trials]))
    figures.search_seconds = float(np.median([trial.search_seconds for trial in trials]))
    figures.ensemble = _ensemble(trials) if trials[0].studies else None
    figures.groups = _by_group(trials, labels, groups)
    return figures


def _open_set(trials: list[TrialOutcome], labels: Integers) -> OpenSetCurve | None:
    """Each model has a score scale of its own, so curves are averaged and scores never pooled."""
    counts = [len(trial.stranger_scores) for trial in trials]
    if not all(counts):
        return None
    fpirs = FPIRS[min(counts) * FPIRS >= 1]  # lower rates can't be measured
    curves = [fnir_at_fpir(t.ranks, t.mated_scores, t.stranger_scores, fpirs) for t in trials]
    fnirs = np.average(curves, axis=0, weights=[len(trial.ranks) for trial in trials])
    strangers = np.unique(labels[np.concatenate([trial.strangers for trial in trials])])
    return OpenSetCurve(
        stranger_probes=sum(counts),
        strangers=len(strangers),
        fpir=rounded(fpirs),
        fnir=rounded(fnirs),
    )


def _service(trials: list[TrialOutcome]) -> ServiceRates:
    answers = [trial.answers for trial in trials]
    thresholds = [answer.threshold for answer in answers if answer.threshold is not None]
    return ServiceRates(
        threshold=round(float(np.median(thresholds)), 4) if thresholds else None,
        **_rates(answers, slice(None), slice(None)),
        reason=next((answer.reason for answer in answers if answer.reason), None),
    )


def _by_group(
    trials: list[TrialOutcome], labels: Integers, groups: Mapping[str, Sequence[int]]
) -> list[GroupRates]:
    """A search counts for the groups of the photo that is searched with."""
    answers = [trial.answers for trial in trials]
    probes = np.concatenate([trial.probes for trial in trials])
    strangers = np.concatenate([trial.strangers for trial in trials])
    found = []
    for group, rows in groups.items():
        own_probes, own_strangers = np.isin(probes, rows), np.isin(strangers, rows)
        found.append(
            GroupRates(
                group=group,
                **_rates(answers, own_probes, own_strangers),
                member_tries=int(own_probes.sum()),
                members=len(np.unique(labels[probes[own_probes]])),
                stranger_tries=int(own_strangers.sum()),
                strangers=len(np.unique(labels[strangers[own_strangers]])),
            )
        )
    return found


def _rates(answers: list[Answers], probes: _Chosen, strangers: _Chosen) -> dict[str, Any]:
    """The error rates of the chosen searches of all repeats. A rate without searches is null."""
    outcomes = {
        "fnir": ~np.concatenate([each.named_rightly for each in answers])[probes],
        "misnamed": np.concatenate([each.named_wrongly for each in answers])[probes],
        "fpir": np.concatenate([each.strangers_named for each in answers])[strangers],
    }
    return {name: rounded(hits.mean()) if len(hits) else None for name, hits in outcomes.items()}


def _ensemble(trials: list[TrialOutcome]) -> EnsembleStudy:
    fractions = list(trials[0].studies)
    studies = {key: _study([trial.studies[key] for trial in trials]) for key in fractions}
    tried = sorted(fraction for fraction in fractions if fraction is not None)
    by_fraction = [FractionFigures(fraction=each, **dict(studies[each])) for each in tried]
    return EnsembleStudy(**dict(studies[fractions[0]]), by_fraction=by_fraction)


def _study(repeats: list[Study]) -> EnsembleFigures:
    quartiles = [np.quantile(each.rank_one_by_member, np.linspace(0, 1, 5)) for each in repeats]
    spread = zip(MemberSpread.model_fields, rounded(np.mean(quartiles, axis=0)), strict=True)
    pairs = [
        (each.disagreement, each.double_fault)
        for each in repeats
        if each.disagreement is not None and each.double_fault is not None
    ]
    disagreement, double_fault = rounded(np.mean(pairs, axis=0)) if pairs else (None, None)
    return EnsembleFigures(
        members=repeats[0].sizes,
        rank_one=rounded(np.mean([each.rank_one_by_size for each in repeats], axis=0)),
        member_spread=MemberSpread(**dict(spread)),
        diversity=Diversity(disagreement=disagreement, double_fault=double_fault),
    )


def rounded(shares: ArrayLike) -> Any:
    return np.round(np.asarray(shares, np.float64), 6).tolist()
