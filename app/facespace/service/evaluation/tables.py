"""A result in words and tables of plain text, for the terminal and the HTML report alike."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from facespace.core.threshold.pixels import FEWEST_SUBJECTS
from facespace.service.evaluation.records import Evaluation, MethodFigures

MISSING = "–"
_RATES = 0.001, 0.01, 0.1

_PROTOCOLS = {
    "closed-set": "Each method trains on the gallery; each person's other photos are the test.",
    "open-set": "Each method trains on the gallery; each person's other photos are the test, "
    "and the held-out people are strangers.",
    "separate-subjects": "Each method trains on people who are not in the gallery.",
    "separate-images": "Each method trains on photos that are neither enrolled nor tested.",
    "given-sets": "The training, gallery and test sets are the folders that were given.",
}


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: list[str]
    rows: list[list[str]]


def headline(result: Evaluation) -> str:
    seen = "as pixels" if result.features == "pixels" else "by a face network"
    if names := ", ".join(filter(None, [result.embedder] if result.embedder else result.embedders)):
        seen = f"by {'face networks' if len(result.embedders) > 1 else 'a face network'} ({names})"
    text = (
        f"{_count(result.image_count, 'photo')} of {_people(result.subject_count)}"
        f", compared {seen}. {_PROTOCOLS[result.protocol]}"
    )
    if result.protocol == "given-sets":
        return text
    return f"{text} {_count(result.repeats, 'random split')}, seed {result.seed}."


def ranking_table(result: Evaluation) -> TextTable:
    def rows(entry: MethodFigures) -> Iterator[list[str]]:
        if entry.rank_one_interval is None:
            yield [f"{entry.subjects:,}", "can't train", *[MISSING] * 3]
            return
        low, high = entry.rank_one_interval
        figures = percent(entry.rank_one), f"{100 * low:.1f}–{100 * high:.1f}"
        times = f"{entry.train_seconds:.2f}", f"{1000 * (entry.search_seconds or 0):.3f}"
        yield [f"{entry.subjects:,}", *figures, *times]

    columns = ["People", "Rank one", "95% interval", "Train s", "Search ms"]
    return _table(
        result, "Right person ranked first, with K photos enrolled for each", columns, rows
    )


def service_table(result: Evaluation) -> TextTable:
    def rows(entry: MethodFigures) -> Iterator[list[str]]:
        if (rates := entry.service) and _shows_service(result):
            threshold = MISSING if rates.threshold is None else f"{rates.threshold:.3f}"
            shares = [percent(each, 2) for each in (rates.fnir, rates.misnamed, rates.fpir)]
            # With a reason, no threshold could be set, and a note says so.
            yield [MISSING] * 4 if rates.reason else [threshold, *shares]

    columns = ["Threshold", "Missed (FNIR)", "Misnamed", "Strangers named (FPIR)"]
    rate = f"{100 * result.false_match_rate:g}%"
    return _table(
        result, f"What a gallery would answer, at a false match rate of {rate}", columns, rows
    )


def groups_table(result: Evaluation) -> TextTable:
    def rows(entry: MethodFigures) -> Iterator[list[str]]:
        for each in entry.groups:
            members = (
                percent(each.fnir, 2),
                percent(each.misnamed, 2),
                f"{each.member_tries:,} by {each.members:,}",
            )
            strangers = percent(each.fpir, 2), f"{each.stranger_tries:,} by {each.strangers:,}"
            yield [each.group, *members, *strangers]

    columns = ["Group", "Missed", "Misnamed", "Tries", "Strangers named", "Tries"]
    return _table(
        result, "Answers for each group, with the tries and the people behind them", columns, rows
    )


def open_set_table(result: Evaluation) -> TextTable:
    def rows(entry: MethodFigures) -> Iterator[list[str]]:
        if entry.open_set:
            yield _at_rates(entry.open_set.fpir, entry.open_set.fnir)

    columns = [f"FPIR {100 * rate:g}%" for rate in _RATES]
    return _table(result, "FNIR with the best threshold on the method's own score", columns, rows)


def verification_table(result: Evaluation) -> TextTable:
    rows = [
        [
            each.embedder or "pixels",
            percent(each.equal_error_rate, 2),
            *_at_rates(each.fmr, each.fnmr),
            f"{each.genuine_pairs:,} and {each.impostor_pairs:,}",
        ]
        for each in result.verification
    ]
    rates = [f"FNMR at FMR {100 * rate:g}%" for rate in _RATES]
    columns = ["Compared by", "Equal error rate", *rates, "Pairs"]
    return TextTable("Verification: one photo against another", columns, rows)


def ensemble_table(result: Evaluation) -> TextTable:
    def rows(entry: MethodFigures) -> Iterator[list[str]]:
        for fraction, study in entry.studies.items():
            shares = study.rank_one[-1], study.member_spread.median, study.diversity.disagreement
            yield [str(fraction or MISSING), *map(percent, shares)]

    columns = ["Fraction", "Ensemble", "Median member", "Members disagree"]
    return _table(result, "Ensembles against their members", columns, rows)


def _table(
    result: Evaluation,
    title: str,
    columns: list[str],
    rows_of: Callable[[MethodFigures], Iterator[list[str]]],
) -> TextTable:
    """A table in which each row begins with its method and its K."""
    rows = [
        [series(result, entry), str(entry.train_per_subject or MISSING), *row]
        for entry in result.results
        for row in rows_of(entry)
    ]
    return TextTable(title, ["Method", "K", *columns], rows)


def _at_rates(false_matches: list[float], misses: list[float]) -> list[str]:
    by_rate = dict(zip(false_matches, misses, strict=True))
    return [percent(by_rate.get(rate)) for rate in _RATES]


def _shows_service(result: Evaluation) -> bool:
    """A closed set of pixels reproduces the papers, which have no threshold."""
    return result.features != "pixels" or any(entry.open_set for entry in result.results)


def notes(result: Evaluation) -> list[str]:
    """What a reader must know before trusting the figures."""
    found = []
    if failed := len(result.failed_to_enroll):
        share = percent(failed / (failed + result.image_count))
        found.append(
            f"{_count(failed, 'photo')} ({share}) failed to enroll; no figure counts them."
        )
    if skipped := len(result.skipped_subjects):
        strangers = result.protocol in ("open-set", "given-sets")
        several = len({entry.train_per_subject for entry in result.results}) > 1
        needed = result.images_needed
        lack = f"too few photos (under {needed})" if needed > 1 else "no photo"
        found.append(
            f"{_people(skipped)} had {lack} "
            f"to be enrolled{' at the largest K' if several else ''}"
            f"{', and served only as strangers' if strangers else ''}."
        )
    if duplicates := result.duplicate_images:
        found.append(
            f"Found and kept {_count(duplicates, 'duplicate photo')}. A test photo that is also "
            "in the gallery is an easy match, so the figures run high."
        )
    if unmatched := result.unmatched_in_groups:
        found.append(
            f"The groups file lists {len(unmatched):,} that no figure counts, such as "
            f"{unmatched[0]}: they are not in the folder, or failed to enroll."
        )
    for entry in result.results:
        if entry.failed_repeats:
            found.append(
                f"{label(result, entry)} could not be trained in {entry.failed_repeats} of "
                f"{_count(entry.repeats, 'split')}, which its figures omit. "
                f"{in_words(entry.error or '')}"
            )
    if _shows_service(result) and any(
        each.service and each.service.reason for each in result.results
    ):
        found.append(
            f"A pixels gallery needs {FEWEST_SUBJECTS} different people to set a threshold, and "
            "the splits enrolled fewer. So there are no figures for what a gallery would answer."
        )
    found += dict.fromkeys(filter(None, map(_strangers_tried, result.trained)))
    if not any(entry.open_set for entry in result.results):
        found.append("No strangers were tried. The open-set protocol shows how many get a name.")
    return found


def _strangers_tried(entry: MethodFigures) -> str | None:
    if not (entry.open_set and entry.open_set.strangers):
        return None
    who = _count(entry.open_set.strangers, "stranger")
    size = f"With K = {entry.train_per_subject}, the" if entry.train_per_subject else "The"
    tries = _count(entry.open_set.stranger_probes, "time")
    return f"{size} photos of {who} were tried {tries}."


def series(result: Evaluation, entry: MethodFigures) -> str:
    """The method, and its embedder where several are compared."""
    return f"{entry.embedder}: {entry.method}" if len(result.embedders) > 1 else entry.method


def label(result: Evaluation, entry: MethodFigures) -> str:
    size = entry.train_per_subject
    return f"{series(result, entry)}{f' (K = {size})' if size else ''}"


def percent(share: float | None, decimals: int = 1) -> str:
    return MISSING if share is None else f"{100 * share:.{decimals}f}%"


def in_words(text: str) -> str:
    """The text, with parameters such as `drop_first` spelled as a reader would."""
    return re.sub(r"\bpca\b", "PCA", text.replace("_", " "))


def _people(number: int) -> str:
    return "1 person" if number == 1 else f"{number:,} people"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
