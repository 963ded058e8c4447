"""A workbook's cell as its user sees it. The file holds a number, and a format such as 0000."""

import calendar
import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

_MAX_FORMAT_LENGTH = 255
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|am/pm|general|y+|m+|d+|h+|s+|.', re.I | re.S)
# These dates are shown in the style of whichever computer opens the file.
_SYSTEM_DATE = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|.*\[\$-(F800|x-sysdate)\]", re.IGNORECASE)
# Conditions, exponents, fractions, thousands that are scaled away, and other scripts' numerals.
_RARE = re.compile(r"\[[<>=]|\[(DBNum|NatNum)|[0#?.]e[+-]|[#?]/[#?\d]|[0#],+(?![0#?,])", re.I)
_DATE_CODE = re.compile(r"yy|yyyy|m{1,4}|d{1,4}|hh?|ss?|am/pm|\[[^hms].*|[^\w[].*|_.", re.S)
_DIGITS = ("0", "#", "?")


def as_shown(value: object, number_format: str) -> str | None:
    """The cell's text, or None if its format is one that is not imitated here."""
    if len(number_format) > _MAX_FORMAT_LENGTH:
        return None
    if isinstance(value, str):
        sections = _sections(number_format)
        has_own = "@" in sections[-1] or len(sections) == 4
        return _around(value, sections[-1]) if has_own else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}"), number_format)
    if isinstance(value, time):
        return _moment(datetime.combine(date.min, value), number_format)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if _SYSTEM_DATE.match(number_format) or number_format == "General":
            return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
        return _moment(moment, number_format)
    return None


def _around(text: str, tokens: list[str]) -> str:
    """A format without digits shows its own words, and the plain value in place of @ or General."""
    return "".join(text if each.lower() in ("@", "general") else _literal(each) for each in tokens)


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[list[str]]:
    """The tokens for positive numbers, then perhaps those for negative ones and for zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if token[0] in '"\\':
        return token[1:].removesuffix('"')
    return "" if token[0] in "[_*?" else token  # a colour, or padding


def _moment(moment: datetime, number_format: str) -> str | None:
    tokens = _sections(number_format)[0]
    codes = [token.lower() for token in tokens]
    if not all(map(_DATE_CODE.fullmatch, codes)):
        return None
    hour = (moment.hour % 12 or 12) if "am/pm" in codes else moment.hour
    numbers = {"d": moment.day, "m": moment.month, "h": hour, "s": moment.second}
    texts = {
        "yy": f"{moment.year % 100:02}",
        "yyyy": f"{moment.year:04}",
        "mmm": calendar.month_abbr[moment.month],
        "mmmm": calendar.month_name[moment.month],
        "ddd": calendar.day_abbr[moment.weekday()],
        "dddd": calendar.day_name[moment.weekday()],
        "am/pm": "AM" if moment.hour < 12 else "PM",
    }
    units = "".join(code[0] for code in codes if code[0] in "ymdhs")
    shown, unit = [], 0
    for token, code in zip(tokens, codes, strict=True):
        if code in texts or code[0] not in numbers:
            shown.append(texts.get(code, _literal(token)))
        else:
            # An m means minutes after hours or before seconds, and otherwise the month.
            is_minutes = units[: unit + 1].endswith("hm") or units[unit:].startswith("ms")
            shown.append(f"{moment.minute if is_minutes else numbers[code[0]]:0{len(code)}}")
        unit += code[0] in "ymdhs"
    return "".join(shown)


def _number(value: Decimal, number_format: str) -> str | None:
    sections = _sections(number_format)
    section = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[section] if section < len(sections) else sections[0]
    if _RARE.search(number_format) or not value.is_finite():
        return None
    sign = "-" if value < 0 and len(sections) == 1 else ""
    if "0" not in tokens and "#" not in tokens:
        return sign + _around(f"{abs(value):f}", tokens)
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point + 1 :]
    places = sum(token in _DIGITS for token in after)
    scaled = abs(value).scaleb(2 * tokens.count("%") + places).to_integral_value(ROUND_HALF_UP)
    whole, fraction = divmod(int(scaled), 10**places)

    least = len("".join(token for token in before if token in _DIGITS).lstrip("#?"))
    digits = str(whole or "").zfill(least)
    if "," in before:
        digits = re.sub(r"\B(?=(\d{3})+$)", ",", digits)
    decimals = f"{fraction:0{places}}".rstrip("0").ljust(after.count("0"), "0")
    suffix = "".join(_literal(token) for token in after if token not in _DIGITS)
    return sign + _filled(before, digits) + (decimals and f".{decimals}") + suffix


def _filled(tokens: list[str], digits: str) -> str:
    """Digits go into a mask such as 000-0000 from the right, and its first place takes the rest."""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    shown = ["" if token == "," else _literal(token) for token in tokens]
    for at in reversed(places[1:]):
        shown[at], digits = digits[-1:], digits[:-1]
    if not places:
        return "".join(shown) + digits
    shown[places[0]] = digits
    return "".join(shown)
