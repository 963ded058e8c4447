"""What the commands share that read photos from files and folders."""

from typing import Annotated

from typer import Option

from facespace.cli.output import say
from facespace.service.folders.records import FailedFile

Repeats = Annotated[
    bool,
    Option("--repeats", help="A photo may show one person twice, as a collage or a mirror does."),
]


def print_failures(failures: list[FailedFile]) -> None:
    for failure in failures:
        say(f"Skipped {failure.file} ({failure.code}): {failure.detail}", aside=True)


def print_photos(read: int, failures: list[FailedFile]) -> None:
    print_failures(failures)
    say(f"Photos: {read:,} read, {len(failures):,} skipped.")
