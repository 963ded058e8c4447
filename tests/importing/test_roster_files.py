"""A roster as people save it gives the same rows as a clean one, or a message with the cause."""

import csv
import io
import zipfile
from datetime import date, datetime, time, timedelta
from types import SimpleNamespace

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.errors import InvalidRequest, TooLarge
from facespace.service.transfer.rosters.matching import match
from facespace.service.transfer.rosters.reading import RosterFile, read_roster, read_sheet
from facespace.vision import MemoryBudget
from tests.support.photos import zipped
from tests.support.sheets import workbook

MEMORY = MemoryBudget(2**31, serving=False)
HEADER = ["Member", "Name", "Town"]
ROWS = [[1007, "Zoë Müller", "Köln"], [1008, "King, Ada", None]]
CLEAN = 'Member,Name,Town\n1007,Zoë Müller,Köln\n1008,"King, Ada",\n'
SEMICOLONS = "Member;Name;Town\r\n1007;Zoë Müller;Köln\r\n1008;King, Ada;\r\n"
SHEET = "xl/worksheets/sheet1.xml"


def read(content, key="Member", display_name="Name", sheet=None, encoding="utf-8"):
    content = content.encode() if isinstance(content, str) else content
    return read_roster(RosterFile(content, key, display_name, sheet), encoding, MEMORY)


def rows_of(content, **options):
    return [(row.key, row.display_name, row.others) for row in read(content, **options).rows]


def edited(name, old, new):
    """The clean workbook, with a change to one of its parts."""
    with zipfile.ZipFile(io.BytesIO(workbook(Members=[HEADER, *ROWS]))) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    assert old in parts[name]
    return zipped(parts | {name: parts[name].replace(old, new)})


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "Unicode Text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "a title": "Member\r\nChess club, 2024, all, of, us;;\r\n;;\r\n" + SEMICOLONS,
    "a line for Excel": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n,,\n\n") + ",,\n" * 600_000,
    "other letter case": CLEAN.replace("Member,Name", " MEMBER , name"),
    "floats": CLEAN.replace("1007", "1007.0").replace("1008", "1008.0"),
    "a decimal comma": SEMICOLONS.replace("1007", "1007,00"),
    "formulas that keep zeros": CLEAN.replace("1007", '="1007"'),
    "file names": CLEAN.replace("1007", "photos\\1007.JPG"),
    "a repeated header": CLEAN.replace("Köln\n", "Köln\nMember,Name,Town\n"),
    "xlsx": workbook(Members=[HEADER, *ROWS]),
    "xlsx with a title": workbook(
        Notes=[["To do"]], All=[["Club"], [], *[[None, *row] for row in [HEADER, *ROWS]]]
    ),
    "xlsx with floats": edited(SHEET, b"<v>1007</v>", b"<v>1007.0</v>"),
    "xlsx that misstates its size": edited(SHEET, b'ref="A1:C3"', b'ref="A1"'),
    "xlsx with an empty cell in the header": edited(
        SHEET, b'</row><row r="2">', b'<c s="0" r="D1"/></row><row r="2">'
    ),
    "xlsx with formatted empty cells": edited(
        SHEET,
        b"</sheetData>",
        b"".join(
            b'<row r="%d">%s</row>' % (row, b'<c r="XFD%d" s="0"/>' % row * 20)
            for row in range(4, 30_000)
        )
        + b'<row r="999999999"/></sheetData>',
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(form):
    expected = [("1007", "Zoë Müller", {"Town": "Köln"}), ("1008", "King, Ada", {})]
    assert rows_of(SAVED_AS[form]) == expected


@pytest.mark.parametrize("form", SAVED_AS)
def test_without_a_key_the_subjects_names_show_its_column(form):
    content = SAVED_AS[form].encode() if isinstance(SAVED_AS[form], str) else SAVED_AS[form]
    sheet = read_sheet(RosterFile(content, None), "utf-8", MEMORY, ["1008", "guest"])
    assert [column.title() for column in sheet.columns] == HEADER
    assert sheet.key_column.title() == "Member"


MISLEADING = {
    "a note under no heading": "Nr,Name,\n7,Ada,owes fee\n8,Bob,\n9,Eve,\n",
    "unlabelled row numbers": ",Nr,Name\n1,7,Ada\n2,8,Bob\n3,9,Eve\n",
    "row numbers that are names too": ",Nr,Name\n8,7,Ada\n9,8,Bob\n10,9,Eve\n",
    "commas in the cells": "Nr;Name\n7;King, Ada, Dr, Bath\n8;Bo, Bob, Mr, York\n9;E, Eve, Ms, Ely",
}


@pytest.mark.parametrize("names", [[], ["8", "9"], ["Eve"]])
@pytest.mark.parametrize("form", MISLEADING)
def test_no_members_row_is_taken_for_the_header(form, names):
    sheet = read_sheet(RosterFile(MISLEADING[form].encode(), None), "utf-8", MEMORY, names)
    assert sheet.columns == ["Nr", "Name"]
    if "8" in names:
        assert sheet.key_column == "Nr"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Nr,Name,2023,2024\nM1,Ada,paid,paid\nM2,Bob,,paid\n", ["Nr", "Name", "2023", "2024"]),
        (",Name,Email\nM1,Ada,a@example.org\nM2,Bob,b@example.org\n", ["Name", "Email"]),
        ("Nr;Last, first\n7;King, Ada\n8;Bo, Bob\n", ["Nr", "Last, first"]),
    ],
)
def test_the_header_is_found_for_a_gallery_that_has_nobody_yet(text, columns):
    assert read_sheet(RosterFile(text.encode(), None), "utf-8", MEMORY).columns == columns


def test_first_and_last_name_can_be_joined():
    text = "Member,Last,First,C++\n1,King,Ada,yes\n2,Prince,,\n3,#REF!,Eve,\n"
    assert rows_of(text, display_name="First + Last") == [
        ("1", "Ada King", {"C++": "yes"}),
        ("2", "Prince", {}),
        ("3", "", {}),
    ]
    assert rows_of(text, display_name="C++")[0][1] == "yes"


def test_hidden_rows_and_columns_are_left_out():
    rows = [[*HEADER, "Salary", "Bonus"], [1, "Ada", "Bath", 9, 1], [2, "Bob", "York", 8, 1]]
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(Members=rows))), io.BytesIO()
    book.active.column_dimensions.group("D", "E", hidden=True)
    book.active.row_dimensions[3].hidden = True
    book.save(file)
    assert rows_of(file.getvalue()) == [("1", "Ada", {"Town": "Bath"})]


@pytest.mark.parametrize(
    "content",
    [
        workbook(Members=[HEADER, [1, "#N/A", "#REF!"]]),
        workbook(Members=[HEADER, [1, "=A1", "=A1"]]),  # never computed
        "Member,Name,Town\n1,#N/A,#NV\n",
        "Member,Name,Town\n1,#ЗНАЧ!,Err:502\n",
    ],
    ids=["errors", "formulas", "csv", "other programs"],
)
def test_a_cell_without_a_value_changes_nothing(content):
    held = SimpleNamespace(metadata={"Town": "Bath"}, image_count=1)
    details = match(read(content), ["1"], [], lambda _: held).details
    assert details == {"1": {"metadata": {"Town": "Bath"}}}


@given(
    cells=st.lists(st.text("a1é,;\t|\"' \n", min_size=1).map(lambda text: f"x{text}x"), min_size=1),
    delimiter=st.sampled_from(",;\t|"),
)
def test_any_text_comes_through_any_delimiter(cells, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([["Member", "Note"], *enumerate(cells)])
    assert [row.others["Note"] for row in read(file.getvalue(), display_name=None).rows] == cells


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (1007, "General", "1007"),
        (0.1 + 0.2, "General", "0.3"),
        (4915112345678, "General", "4915112345678"),
        ("007", "@", "007"),
        (1067, "00000", "01067"),
        (42, '"M-"0000', "M-0042"),
        (5551234567, "\\(000\\)\\ 000\\-0000", "(555) 123-4567"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-5, "0.00_);[Red]\\(0.00\\)", "(5.00)"),
        (-2.345, "0.00", "-2.35"),
        (0, "#,##0", "0"),
        (0.125, "0.0%", "12.5%"),
        (42, '"M-"General', "M-42"),
        ("A7", '"M-"@', "M-A7"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (-1234567, "#,##0", "-1,234,567"),
        (True, "General", "TRUE"),
        (date(1990, 4, 3), "mm-dd-yy", "1990-04-03"),  # stands for the reader's own style
        (date(1990, 4, 3), "dd\\.mm\\.yyyy;@", "03.04.1990"),
        (date(1990, 4, 3), "[$-409]d\\ mmm\\ yy", "3 Apr 90"),
        (datetime(2024, 1, 2, 15, 4), "yyyy-mm-dd h:mm AM/PM", "2024-01-02 3:04 PM"),
        (time(9, 5, 7), "hh:mm:ss", "09:05:07"),
    ],
)
def test_a_workbooks_cell_is_what_its_user_saw(value, number_format, shown):
    book = workbook(Members=[HEADER, [1, "Ada", (value, number_format)]])
    assert rows_of(book) == [("1", "Ada", {"Town": shown})]


@pytest.mark.parametrize(
    ("value", "number_format"),
    [
        (5551234, "[<=9999999]###-####;(###) ###-####"),
        (12345, "0.00E+00"),
        (1.5, "# ?/?"),
        (12000, '0,"k"'),
        (timedelta(hours=26), "[h]:mm:ss"),
        (date(1990, 4, 3), "mmmmm"),
    ],
)
def test_a_format_that_is_not_imitated_is_refused_only_among_the_members(value, number_format):
    odd = (value, number_format)
    with pytest.raises(InvalidRequest, match=r"Column 3 of row 2.*as CSV"):
        read(workbook(Members=[HEADER, [1, "Ada", odd]]))
    assert len(rows_of(workbook(Fees=[[odd]], Members=[[odd], HEADER, *ROWS]))) == 2


def test_only_a_column_of_whole_floats_loses_its_decimals():
    text = "Member,Name,Locker,Grade,Zip\n1,A,12.0,2.0,01067\n2,B,,2.5,\n"
    assert rows_of(text)[0][2] == {"Locker": "12", "Grade": "2.0", "Zip": "01067"}


def test_columns_without_a_heading_of_their_own_are_kept():
    book = workbook(Members=[[*HEADER, "Town"], [1, "Ada", "Bath", "York", "late"]])
    assert rows_of(book)[0][2] == {"Town": "Bath", "Town (4)": "York", "Column 5": "late"}


def test_a_code_page_is_never_guessed_nor_forced_on_unicode():
    with pytest.raises(InvalidRequest, match="`encoding`"):
        read(CLEAN.encode("cp1252"))
    assert rows_of(CLEAN.encode("cp1252"), encoding="cp1252") == rows_of(CLEAN)
    assert rows_of(CLEAN, encoding="cp850") == rows_of(CLEAN)


def test_one_of_several_sheets_must_be_chosen():
    book = workbook(Members=[HEADER, ROWS[0]], Former=[HEADER, ROWS[1]])
    with pytest.raises(InvalidRequest, match=r'"Members", "Former".*`sheet`'):
        read(book)
    assert rows_of(book, sheet="former") == [("1008", "King, Ada", {})]


UNCLEAR = {
    'no column "Number".*"Member", "Name", "Town"': (SEMICOLONS, {"key": "Number"}),
    '`key`.*"Member", "Name", "Town"': (SEMICOLONS, {"key": None}),
    "`display_name`": (CLEAN, {"display_name": "Called"}),
    "several columns": (CLEAN.replace("Town", "member"), {}),
    "Row 3 .* more cells": (CLEAN.replace('"King, Ada",', "King, Ada,Bath"), {}),
    "after row 2.*quotation": (CLEAN.replace('Ada"', "Ada"), {}),
    "no such `encoding`": (CLEAN.encode("cp1252"), {"encoding": "klingon"}),
    "Strict Open XML.*CSV": (
        edited(SHEET, b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/s"),
        {},
    ),
    "empty": ("", {}),
    "old xls": (b"\xd0\xcf\x11\xe0" + bytes(100), {}),
    "not an xlsx": (zipped({"content.xml": "<ods/>"}), {}),
    "not an xlsx file that can": (workbook(Members=[HEADER])[:-40], {}),
    "xlsx file that can be read": (
        edited(SHEET, b"<worksheet", b'<!DOCTYPE a [<!ENTITY a "a">]><worksheet'),
        {},
    ),
}


@pytest.mark.parametrize("cause", UNCLEAR)
def test_what_is_unclear_is_refused_with_its_cause(cause):
    content, options = UNCLEAR[cause]
    with pytest.raises(InvalidRequest, match=cause):
        read(content, **options)


def _rows_added(rows):
    return edited(SHEET, b"</sheetData>", rows + b"</sheetData>")


BOMBS = {
    "unpacked size": lambda: _rows_added(b" " * 2**25),
    "cells": lambda: _rows_added(b"<row>" + b"<c/>" * 10**6 + b"</row>"),
    "distant columns": lambda: _rows_added(b'<row><c r="XFD9"><v>1</v></c></row>' * 1000),
    "one sheet listed often": lambda: edited(
        "xl/workbook.xml",
        b"</sheets>",
        b'<sheet name="s" sheetId="2" r:id="rId1" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"/>'
        * 2000
        + b"</sheets>",
    ),
    "a CSV's cells": lambda: CLEAN + "," * 10**6 + "1",
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_small_file_that_would_be_huge_is_refused(kind):
    with pytest.raises(TooLarge):
        read(BOMBS[kind]())


def matched(keys, names):
    text = "Member,Name\n" + "".join(f'"{key}",{at}\n' for at, key in enumerate(keys))
    details = match(read(text), names, [], lambda _: None).details
    return {name: keys[int(each["display_name"])] for name, each in details.items()}


def test_keys_match_names_as_people_vary_them():
    expected = {"0042": "42", "1007": "1,007", "ada_king": "Ada  King", "Zoë": "ZOE\u0308"}
    assert matched(list(expected.values()), list(expected)) == expected


def test_a_looser_spelling_never_takes_a_row_that_may_be_anothers():
    assert matched(["7", "1"], ["007", "7", "1"]) == {"7": "7", "1": "1"}
    assert matched(["7", "1"], ["007", "07", "1"]) == {"1": "1"}
    assert matched(["7", "07", "1"], ["007", "1"]) == {"1": "1"}


def test_two_rows_for_one_folder_and_a_wrong_key_are_refused():
    with pytest.raises(InvalidRequest, match="Rows 2 and 3"):
        matched(["Ada", "ada"], ["Ada"])
    with pytest.raises(InvalidRequest, match="`key=Member`"):
        match(read(CLEAN, key="Town"), ["1007"], [], lambda _: None)


@pytest.mark.parametrize("second", ["Member,Parent,Name", "Member,Name,Parent,Phone", "Member,Age"])
def test_a_second_table_with_other_columns_is_refused(second):
    with pytest.raises(InvalidRequest, match="Rows 1 and 6 of the roster are both headers"):
        read(f"{CLEAN}\nJuniors\n{second}\n1009,Eve\n")


def test_a_row_whose_cells_repeat_headings_is_no_header():
    rows = rows_of("Member,Name,Status,Paid\n1007,Ada,Member,paid\n")
    assert rows == [("1007", "Ada", {"Status": "Member", "Paid": "paid"})]
