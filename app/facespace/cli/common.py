"""What all commands share: common arguments, and opening the database."""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Annotated, Any

import typer

from facespace.cli.access_logging import logged
from facespace.errors import InvalidRequest, NotFound
from facespace.service.runtime.settings import Settings
from facespace.service.runtime.storage import Storage

GalleryName = Annotated[str, typer.Argument(metavar="GALLERY", help="The gallery's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
MinFaceSize = Annotated[
    int | None, typer.Option(min=10, max=65_535, help="Search for every face of so many pixels.")
]


def open_storage(*, create: bool = False) -> AbstractContextManager[Storage]:
    """For a command that looks at no face."""
    return logged(Storage(checked_settings(create=create)))


def checked_settings(*, create: bool) -> Settings:
    settings = Settings()
    if not create and settings.lacks_database:
        raise NotFound(
            f"There is no database at {settings.database_address}. Run this in the folder where "
            "the server runs, or set FACESPACE_DATA_DIR."
        )
    return settings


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
