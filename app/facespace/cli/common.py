"""What the commands share. Heavy imports wait until a command runs, so that --help is quick."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facespace.errors import InvalidRequest, NotFound
from facespace.service.runtime.names import displayable

if TYPE_CHECKING:
    from pydantic import BaseModel

    from facespace.service.runtime.service import Service
    from facespace.service.runtime.spaces import FeatureSpace
    from facespace.vision import Extractor, Preparation

GalleryName = Annotated[str, typer.Argument(metavar="GALLERY", help="The gallery's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
MinFaceSize = Annotated[
    int | None, typer.Option(min=10, max=65_535, help="Search for every face of so many pixels.")
]


def open_service(*, create: bool = False) -> "Service":
    from facespace.service.runtime.service import Service
    from facespace.service.runtime.settings import Settings

    settings = Settings()
    if not create and settings.lacks_database:
        raise NotFound(
            f"There is no database at {settings.database_address}. Run this in the folder where "
            "the server runs, or set FACESPACE_DATA_DIR."
        )
    return Service(settings)


def loaded_space(
    preparation: "Preparation | None", embedder: str | None
) -> "tuple[FeatureSpace, Extractor]":
    """For a command that needs no database, unless it names an embedder that was added."""
    from facespace.service.runtime.extractors import Extractors
    from facespace.service.runtime.settings import Settings
    from facespace.service.runtime.spaces import BUILT_IN, pixel_space, sface_space
    from facespace.vision import MemoryBudget

    if embedder is None or embedder == BUILT_IN:
        settings = Settings()
        memory = MemoryBudget((settings.memory_mb or 0) * 2**20)
        extractors = Extractors(settings.networks_dir, memory, patient=True)
        space = pixel_space(extractors, preparation) if preparation else sface_space(extractors)
        return space, space.load()
    with open_service() as service:
        with service.read() as connection:
            space = service.spaces.named(embedder, connection)
        return space, space.load()


@contextmanager
def scratch_service() -> Iterator["Service"]:
    """With an empty database that is thrown away."""
    from facespace.service.runtime.service import Service
    from facespace.service.runtime.settings import Settings

    with TemporaryDirectory() as folder, Service(Settings(data_dir=Path(folder))) as service:
        yield service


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
def progress_bar(title: str, *, shown: bool = True) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, quiet=not shown)
    with Progress(console=console, redirect_stdout=False, refresh_per_second=3) as bar:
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
