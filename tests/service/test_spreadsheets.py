import csv
import io

import pytest

from facespace.service.text.spreadsheets import csv_lines


def read_back(*cells):
    text = b"".join(csv_lines(["first", "second"], [cells])).decode("utf-8-sig")
    headings, row = csv.reader(io.StringIO(text, newline=""))
    assert headings == ["first", "second"]
    return row


@pytest.mark.parametrize("text", ["=1+1", "+49 30", "-2+3", "@SUM(A1)", "  =1", "\t1", "\uff1d1"])
def test_text_that_would_be_a_formula_gets_an_apostrophe(text):
    assert read_back(text) == [f"'{text}"]


@pytest.mark.parametrize("text", ['Smith, "Jo"', "a;b", "two\nlines", "Zoë 李", "007", "a=b", ""])
def test_other_text_comes_back_as_it_was(text):
    assert read_back(text, "next") == [text, "next"]


def test_numbers_stay_numbers_and_the_file_says_that_it_is_utf8():
    lines = list(csv_lines(["a", "b", "c", "d"], [[-3, -0.5, None, "7"]]))
    assert lines == [b"\xef\xbb\xbfa,b,c,d\r\n", b'-3,-0.5,"","7"\r\n']


def test_a_file_name_that_is_not_utf8_does_not_spoil_the_file():
    (name,) = read_back("caf\udce9.jpg")
    assert name.startswith("caf")
    assert name.endswith(".jpg")
