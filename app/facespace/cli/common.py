"""What the commands share. Heavy imports wait until a command runs, so that --help is quick."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facespace.errors import InvalidRequest, NotFound
from facespace.service.runtime.names import displayable

if TYPE_CHECKING:
    from pydantic import BaseModel

    from facespace.service.runtime.service import Service

GalleryName = Annotated[str, typer.Argument(metavar="GALLERY", help="The gallery's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def open_service(*, create: bool = False) -> "Service":
    from facespace.service.runtime.service import Service
    from facespace.service.runtime.settings import Settings

    settings = Settings()
    address = settings.database_address
    if not create and isinstance(address, Path) and not address.exists():
        raise NotFound(
            f"There is no database at {address}. Run this in the folder where the server runs, "
            "or set FACESPACE_DATA_DIR."
        )
    return Service(settings)


def parse_params(pairs: Iterable[str]) -> dict[str, Any]:
    params = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InvalidRequest(f"--param takes NAME=VALUE, and {pair!r} has no `=`.")
        try:
            params[name.strip()] = json.loads(text)
        except ValueError:
            params[name.strip()] = text.strip()
    return params


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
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
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(each, overflow="fold") for each in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(displayable(str(cell))) for cell in row))
    console = Console()
    # Into a pipe, a row stays one line.
    (console if console.is_terminal else Console(width=10_000)).print(table)
