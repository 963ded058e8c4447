"""Match the rows of a roster to the names of subjects."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from facespace.errors import InvalidRequest
from facespace.service.subjects.details import Details, checked_details
from facespace.service.text.names import checked_name
from facespace.service.transfer.doubts import some_of
from facespace.service.transfer.records import RosterReport, RowWithoutPhotos
from facespace.service.transfer.rosters.reading import RosterRow, RosterTable
from facespace.service.transfer.rosters.spellings import comparable, loose, plain_key
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow

Item = TypeVar("Item")
Enrolled = Callable[[str], SubjectRow | None]


@dataclass(frozen=True)
class Matches:
    details: dict[str, Details]
    """The details of everyone who has a row, by name, whether imported or enrolled already."""
    report: RosterReport


def match(
    roster: RosterTable, names: Collection[str], enrolled_names: Iterable[str], enrolled: Enrolled
) -> Matches:
    """Find the rows of `names`, who have photos, and of the subjects that `enrolled` looks up."""
    imported = set(map(fold, names))
    rows = rows_by_name(roster, [*names, *(n for n in enrolled_names if fold(n) not in imported)])
    if not rows:
        raise InvalidRequest(_why_none_match(roster, names))
    taken = {row.number for own in rows.values() for row in own}
    without_photos = [row for row in roster.rows if row.number not in taken]
    details = {}
    for name, own in rows.items():
        row, subject = _only(own), enrolled(name)
        details[name] = _details(roster, row, subject)
        if subject and not subject.image_count and fold(name) not in imported:
            # Under the subject's own name, so that erasing them finds it in the report.
            without_photos.append(replace(row, key=name))
    report = RosterReport(
        rows_without_photos=[
            RowWithoutPhotos(row=row.number, key=_erasable(row.key))
            for row in sorted(without_photos, key=lambda row: row.number)
        ],
        subjects_without_rows=[name for name in names if name not in rows],
    )
    return Matches(details, report)


def _erasable(key: str) -> str | None:
    """A key is reported only if it could be a subject's name, so that it can be erased by name."""
    with suppress(InvalidRequest):
        return checked_name(key, "key")
    return None


def rows_by_name(roster: RosterTable, names: Iterable[str]) -> dict[str, list[RosterRow]]:
    """Each name's rows. A loose spelling matches only if it pairs one spare name with one key."""
    by_key = _grouped(roster.rows, lambda row: comparable(row.key))
    exact = {name: comparable(plain_key(name)) for name in names}
    found = {name: by_key[key] for name, key in exact.items() if key in by_key}
    used = set(exact.values())
    spare_keys = _grouped((key for key in by_key if key not in used), loose)
    spare_names = _grouped((name for name in exact if name not in found), loose)
    for spelling, (name, *rivals) in spare_names.items():
        if not rivals and len(keys := spare_keys.get(spelling, [])) == 1:
            found[name] = by_key[keys[0]]
    return found


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _only(rows: list[RosterRow]) -> RosterRow:
    first = rows[0]
    for other in rows[1:]:
        if (other.display_name, other.others) != (first.display_name, first.others):
            raise InvalidRequest(
                f"Rows {first.number} and {other.number} of the roster both have the key "
                f"{some_of([first.key])}. Remove one. If they are two people, give each a folder, "
                "and choose a `key` that tells them apart, such as a member's number."
            )
    return first


def _details(roster: RosterTable, row: RosterRow, subject: SubjectRow | None) -> Details:
    """A row replaces the metadata of the roster's columns, also where its cell is empty."""
    replaced = roster.headings - row.unknown
    held = (subject.metadata if subject else None) or {}
    kept = {name: value for name, value in held.items() if comparable(name) not in replaced}
    # Programs read the metadata by its keys, so a heading in another case doesn't change those.
    spellings = {comparable(name): name for name in held}
    given = {spellings.get(comparable(name), name): text for name, text in row.others.items()}
    details = Details(metadata=kept | given)
    if row.display_name:
        details["display_name"] = row.display_name
    try:
        return checked_details(details)
    except InvalidRequest as refusal:
        raise InvalidRequest(f"Row {row.number} of the roster: {refusal.detail}") from None


def _why_none_match(roster: RosterTable, names: Collection[str]) -> str:
    wanted = set(map(comparable, names))
    hits = Counter(
        column
        for row in roster.rows
        for column, cell in row.others.items()
        if comparable(plain_key(cell)) in wanted
    )
    keys = some_of([row.key for row in roster.rows if row.key]) or "nothing"
    cure = f"Try `key={some_of([hits.most_common(1)[0][0]])}`." if hits else "Check `key`."
    return (
        f"No row of the roster matches: its column {some_of([roster.key_column])} has {keys}, and "
        f"the photos are of {some_of(names) or 'nobody'}. {cure}"
    )
