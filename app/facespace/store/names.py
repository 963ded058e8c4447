"""When two spellings are one name."""

import re
import unicodedata

from facespace.store.tables import bucket

# Accents, the vowel points that Hebrew and Arabic mostly leave out, and invisible characters.
# Other scripts' marks, such as Devanagari's vowels, make different words.
_OPTIONAL = re.compile(r"[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\u00ad\u200b-\u200f\ufeff]")
# Unicode doesn't take these apart, but people type them without the stroke.
_TYPED_AS = str.maketrans("øłđðħıŧ\u2019\u02bc", "olddhit''") | str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"}
)


def fold(name: str) -> str:
    """The same text for every case and Unicode normal form of a name."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold()).strip()


def search_form(text: str) -> str:
    """The text for searching and sorting: folded, and without accents or doubled spaces."""
    if not text.isascii():
        bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", fold(text)))
        text = unicodedata.normalize("NFC", bare.translate(_TYPED_AS))
    return " ".join(text.lower().split())


def name_bucket(name: str) -> int:
    return bucket(fold(name).encode(errors="replace"))


def same_name(first: str | None, second: str) -> bool:
    return first is not None and fold(first) == fold(second)
