"""A result in words and tables of plain text, for the terminal and the HTML report alike."""

import re
from dataclasses import dataclass
from typing import Any

from facespace.core.threshold.pixels import FEWEST_SUBJECTS

Result = dict[str, Any]
MISSING = "–"

_PROTOCOLS = {
    "closed-set": "Each method trains on the gallery; each person's other photos are the test.",
    "open-set": "Each method trains on the gallery; each person's other photos are the test, "
    "and the held-out people are strangers.",
    "separate-subjects": "Each method trains on people who are not in the gallery.",
    "separate-images": "Each method trains on photos that are neither enrolled nor tested.",
    "given-sets": "The training, gallery and test sets are the folders that were given.",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]


def headline(result: Result) -> str:
    seen = "as pixels" if result["features"] == "pixels" else "by a face network"
    embedder = f" ({result['embedder']})" if result.get("embedder") else ""
    text = (
        f"{_count(result['image_count'], 'photo')} of {_people(result['subject_count'])}"
        f", compared {seen}{embedder}. {_PROTOCOLS[result['protocol']]}"
    )
    if result["protocol"] == "given-sets":
        return text
    return f"{text} {_count(result['repeats'], 'random split')}, seed {result['seed']}."


def ranking_table(result: Result) -> Table:
    rows = []
    for entry in result["results"]:
        start = [*_key(entry), f"{entry['subjects']:,}"]
        if entry["rank_one"] is None:
            rows.append([*start, "can't train", *[MISSING] * 3])
            continue
        low, high = entry["rank_one_interval"]
        figures = [percent(entry["rank_one"]), f"{100 * low:.1f}–{100 * high:.1f}"]
        times = [f"{entry['train_seconds']:.2f}", f"{1000 * entry['search_seconds']:.3f}"]
        rows.append([*start, *figures, *times])
    columns = ["Method", "K", "People", "Rank one", "95% interval", "Train s", "Search ms"]
    return Table("Right person ranked first, with K photos enrolled for each", columns, rows)


def service_table(result: Result) -> Table:
    rows = []
    for entry in trained(result):
        service = entry["service"]
        threshold = MISSING if service["threshold"] is None else f"{service['threshold']:.3f}"
        shares = [percent(service[name], 2) for name in ("fnir", "misnamed", "fpir")]
        if service["reason"]:  # no threshold could be set, and a note says so
            threshold, shares = MISSING, [MISSING] * 3
        rows.append([*_key(entry), threshold, *shares])
    columns = ["Method", "K", "Threshold", "Missed (FNIR)", "Misnamed", "Strangers named (FPIR)"]
    rate = f"{100 * result['false_match_rate']:g}%"
    title = f"What a gallery would answer, at a false match rate of {rate}"
    return Table(title, columns, rows)


def groups_table(result: Result) -> Table:
    rows = [
        [
            *_key(entry),
            group["group"],
            *(percent(group[name], 2) for name in ("fnir", "misnamed")),
            f"{group['member_tries']:,} by {group['members']:,}",
            percent(group["fpir"], 2),
            f"{group['stranger_tries']:,} by {group['strangers']:,}",
        ]
        for entry in result["results"]
        for group in entry.get("groups", [])
    ]
    columns = ["Method", "K", "Group", "Missed", "Misnamed", "Tries", "Strangers named", "Tries"]
    return Table(
        "The same for each group, with the tries and the people behind them", columns, rows
    )


def open_set_table(result: Result) -> Table:
    rates = (0.001, 0.01, 0.1)
    rows = []
    for entry in trained(result):
        if curve := entry["open_set"]:
            fnirs = dict(zip(curve["fpir"], curve["fnir"], strict=True))
            rows.append([*_key(entry), *(percent(fnirs.get(rate)) for rate in rates)])
    columns = ["Method", "K", *(f"FPIR {100 * rate:g}%" for rate in rates)]
    return Table("FNIR with the best threshold on the method's own score", columns, rows)


def ensemble_table(result: Result) -> Table:
    rows = []
    for entry in trained(result):
        for study in studies(entry):
            spread = study["member_spread"]
            shares = [study["rank_one"][-1], spread["median"], study["diversity"]["disagreement"]]
            rows.append([*_key(entry), str(study.get("fraction", MISSING)), *map(percent, shares)])
    columns = ["Method", "K", "Fraction", "Ensemble", "Median member", "Members disagree"]
    return Table("Ensembles against their members", columns, rows)


def notes(result: Result) -> list[str]:
    """What a reader must know before trusting the figures."""
    found = []
    if failed := len(result["failed_to_enroll"]):
        share = percent(failed / (failed + result["image_count"]))
        found.append(
            f"{_count(failed, 'photo')} ({share}) failed to enroll; no figure counts them."
        )
    if skipped := len(result["skipped_subjects"]):
        strangers = result["protocol"] in ("open-set", "given-sets")
        several = len({entry["train_per_subject"] for entry in result["results"]}) > 1
        needed = result["images_needed"]
        lack = f"too few photos (under {needed})" if needed > 1 else "no photo"
        found.append(
            f"{_people(skipped)} had {lack} "
            f"to be enrolled{' at the largest K' if several else ''}"
            f"{', and served only as strangers' if strangers else ''}."
        )
    if duplicates := result["duplicate_images"]:
        found.append(
            f"Found and kept {_count(duplicates, 'duplicate photo')}. A test photo that is also "
            "in the gallery is an easy match, so the figures run high."
        )
    if unmatched := result.get("unmatched_in_groups"):
        found.append(
            f"The groups file lists {len(unmatched):,} that no figure counts, such as "
            f"{unmatched[0]}: they are not in the folder, or failed to enroll."
        )
    for entry in result["results"]:
        if entry["failed_repeats"]:
            found.append(
                f"{label(entry)} could not be trained in {entry['failed_repeats']} of "
                f"{_count(entry['repeats'], 'split')}, which its figures omit. "
                f"{in_words(entry['error'])}"
            )
    if any(entry["service"]["reason"] for entry in trained(result)):
        found.append(
            f"A pixels gallery needs {FEWEST_SUBJECTS} different people to set a threshold, and "
            "the splits enrolled fewer. So there are no figures for what a gallery would answer."
        )
    found += dict.fromkeys(filter(None, map(_strangers_tried, trained(result))))
    if not any(entry["open_set"] for entry in result["results"]):
        found.append("No strangers were tried. The open-set protocol shows how many get a name.")
    return found


def _strangers_tried(entry: Result) -> str | None:
    if not entry["open_set"]:
        return None
    # A result of release 0.1.0 has only the number of tries.
    people = entry["open_set"]["strangers"]
    who = _count(people, "stranger") if people else "strangers"
    size = f"With K = {entry['train_per_subject']}, the" if entry["train_per_subject"] else "The"
    tries = _count(entry["open_set"]["stranger_probes"], "time")
    return f"{size} photos of {who} were tried {tries}."


def trained(result: Result) -> list[Result]:
    return [entry for entry in result["results"] if entry["rank_one"] is not None]


def studies(entry: Result) -> list[Result]:
    """An ensemble's studies: one for each fraction, or a single one if it has no fraction."""
    ensemble = entry["ensemble"]
    return (ensemble["by_fraction"] or [ensemble]) if ensemble else []


def label(entry: Result) -> str:
    size = entry["train_per_subject"]
    return f"{entry['method']}{f' (K = {size})' if size else ''}"


def percent(share: float | None, decimals: int = 1) -> str:
    return MISSING if share is None else f"{100 * share:.{decimals}f}%"


def in_words(text: str) -> str:
    """The text, with parameters such as `drop_first` spelled as a reader would."""
    return re.sub(r"\bpca\b", "PCA", text.replace("_", " "))


def _key(entry: Result) -> list[str]:
    return [entry["method"], str(entry["train_per_subject"] or MISSING)]


def _people(number: int) -> str:
    return "1 person" if number == 1 else f"{number:,} people"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
