"""Which row of a roster is whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from facespace.errors import InvalidRequest
from facespace.service.subjects.details import Details, checked_details
from facespace.service.transfer.doubts import some_of
from facespace.service.transfer.rosters.reading import Roster, Row, plain_key
from facespace.service.transfer.rosters.tables import comparable
from facespace.store.names import fold
from facespace.store.subjects import SubjectRow

Item = TypeVar("Item")
Enrolled = Callable[[str], SubjectRow | None]

_NUMBER = re.compile(r"\d+|\d{1,3}([ ,.']\d{3})+")


@dataclass(frozen=True)
class Matches:
    details: dict[str, Details]
    """By name: those of the import, and the gallery's own subjects who have a row."""
    rows_without_photos: list[Row]
    names_without_rows: list[str]


def match(
    roster: Roster, names: Collection[str], enrolled_names: Iterable[str], enrolled: Enrolled
) -> Matches:
    """`names` have photos in the import. `enrolled` finds one of the gallery's subjects."""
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
    without_photos.sort(key=lambda row: row.number)
    return Matches(details, without_photos, [name for name in names if name not in rows])


def rows_by_name(roster: Roster, names: Iterable[str]) -> dict[str, list[Row]]:
    """A looser spelling counts only for what is left over, and only where one name has it."""
    by_key = _grouped(roster.rows, lambda row: comparable(row.key))
    exact = {name: comparable(plain_key(name)) for name in names}
    found = {name: by_key[key] for name, key in exact.items() if key in by_key}
    used = set(exact.values())
    spare_keys = _grouped((key for key in by_key if key not in used), _loose)
    spare_names = _grouped(
        (name for name in exact if name not in found), lambda n: _loose(exact[n])
    )
    for spelling, (name, *rivals) in spare_names.items():
        if not rivals and len(keys := spare_keys.get(spelling, [])) == 1:
            found[name] = by_key[keys[0]]
    return found


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _loose(key: str) -> str:
    """Spreadsheets drop leading zeros and group digits, and file names often avoid spaces."""
    if _NUMBER.fullmatch(key):
        return "".join(filter(str.isdigit, key)).lstrip("0") or "0"
    return key.replace("_", " ")


def _only(rows: list[Row]) -> Row:
    first = rows[0]
    for other in rows[1:]:
        if (other.display_name, other.others) != (first.display_name, first.others):
            raise InvalidRequest(
                f"Rows {first.number} and {other.number} of the roster both have the key "
                f"{some_of([first.key])}. Remove one. If they are two people, give each a folder, "
                "and choose a `--key` that tells them apart, such as a member's number."
            )
    return first


def _details(roster: Roster, row: Row, subject: SubjectRow | None) -> Details:
    """The roster decides on its own columns, also where a cell is empty. Other metadata stays."""
    held = (subject.metadata if subject else None) or {}
    kept = {name: value for name, value in held.items() if comparable(name) not in roster.headings}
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


def _why_none_match(roster: Roster, names: Collection[str]) -> str:
    wanted = set(map(comparable, names))
    hits = Counter(
        column
        for row in roster.rows
        for column, cell in row.others.items()
        if comparable(plain_key(cell)) in wanted
    )
    keys = some_of([row.key for row in roster.rows if row.key]) or "nothing"
    cure = f"Try `--key {some_of([hits.most_common(1)[0][0]])}`." if hits else "Check `--key`."
    return (
        f"No row of the roster matches: its column {some_of([roster.key_column])} has {keys}, and "
        f"the photos are of {some_of(names) or 'nobody'}. {cure}"
    )
