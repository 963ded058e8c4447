"""Printing: lines, JSON, tables and progress. Only the last two pay for importing rich."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import typer

from facespace.service.text.names import displayable

if TYPE_CHECKING:
    from pydantic import BaseModel


@contextmanager
def progress_bar(title: str, *, shown: bool = True) -> Iterator[Callable[[float], None]]:
    if not shown:
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False, refresh_per_second=3) as bar:
        task = bar.add_task(title, total=1)
        yield lambda done: bar.update(task, completed=done)
        bar.update(task, completed=1)


def say(line: str, *, aside: bool = False) -> None:
    """Print text with control characters replaced. `aside` sends it to standard error."""
    typer.echo(displayable(line), err=aside)


def print_json(document: "BaseModel | dict[str, Any]") -> None:
    plain = document if isinstance(document, dict) else document.model_dump(mode="json")
    typer.echo(json.dumps(plain))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    texts = [[displayable(str(cell)) for cell in row] for row in rows]
    console = Console()
    if console.is_terminal:
        columns = (Column(each, overflow="fold") for each in headings)
        table = Table(*columns, box=None, pad_edge=False)
        for row in texts:
            table.add_row(*map(Text, row))
        console.print(table)
        return
    # Into a pipe, a row stays one line, and thousands of rows must not take long to lay out.
    lines = [headings, *texts]
    widths = [max(map(cell_len, column)) for column in zip_longest(*lines, fillvalue="")]
    for line in lines:
        typer.echo("  ".join(map(set_cell_size, line, widths)).rstrip())
