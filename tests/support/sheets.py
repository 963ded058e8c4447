"""Workbooks for tests."""

import io

import openpyxl


def workbook(**sheets):
    """Each sheet is a list of rows. A cell is a value, or a value with its number format."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, start=1):
            for column, given in enumerate(row, start=1):
                value, shown_as = given if isinstance(given, tuple) else (given, None)
                cell = sheet.cell(number, column, value)
                cell.number_format = shown_as or cell.number_format
    book.save(file)
    return file.getvalue()
