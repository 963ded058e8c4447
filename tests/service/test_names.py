import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.errors import InvalidRequest
from facespace.service.text.names import checked_name, clean_filename
from facespace.store.names import fold, name_bucket

any_text = st.text(st.characters(), max_size=30)


@given(st.text(max_size=30), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_normal_form_case_and_padding_make_no_other_name(text, form):
    respelt = f" {unicodedata.normalize(form, text).casefold()}\n"
    assert (fold(respelt), name_bucket(respelt)) == (fold(text), name_bucket(text))


@given(any_text)
def test_a_name_is_refused_or_fit_for_a_url_and_both_databases(text):
    try:
        name = checked_name(text, "name")
    except InvalidRequest:
        return
    assert name == text.strip()
    assert not set(name.encode()) & set(b"/\0\n\x1b")
    assert name not in ("", ".", "..")


def test_an_invisible_name_is_refused():
    with pytest.raises(InvalidRequest, match="invisible"):
        checked_name("\N{ZERO WIDTH SPACE} \N{WORD JOINER}", "name")


@given(any_text)
def test_any_file_name_can_be_stored(text):
    cleaned = clean_filename(text).encode()
    assert cleaned
    assert not set(cleaned) & set(b"/\\\0\r\n")
