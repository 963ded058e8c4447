"""The entry point: every command, and how a refusal ends one.

Importing is most of a short command's time. So only the module of the command that was asked for
is imported, and it imports what it needs at its top, like any other.
"""

import inspect
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NamedTuple

import typer

from facespace.cli.flags import options_of, with_flags
from facespace.cli.loading import without_collecting
from facespace.cli.output import print_json, say
from facespace.errors import InvalidRequest, Refusal
from facespace.service.runtime.switches import repeated_after_switch


class Command(NamedTuple):
    place: str
    """`module:name` in this package: a function, or a `Typer` with commands of its own."""
    summary: str
    """Its help begins with this, and goes on with the function's docstring."""
    takes_extra_arguments: bool = False


COMMANDS = {
    "serve": Command(
        "serve:serve",
        "Run the service, with its console at / and its API's documentation at /docs.",
    ),
    "enroll": Command(
        "enroll:enroll",
        "Add photos to a subject, who is created if need be. It stores all of them, or none.",
    ),
    "import": Command(
        "importing:import_",
        "Enroll a folder or zip of photos, creating the gallery if need be. Safe to repeat.",
    ),
    "train": Command("train:train", "Train a model on a gallery, and make it active."),
    "identify": Command(
        "identify:identify", "Say who is in each photo. Ends with status 1 if a file can't be read."
    ),
    "tag": Command(
        "tag:tag", "Write the names that a gallery finds into XMP sidecars, for photo libraries."
    ),
    "group": Command(
        "group:group",
        "Find who recurs in unsorted photos, and write a folder of face crops for each person.",
    ),
    "watch": Command(
        "watch:watch",
        "Follow cameras or a video, and print one line of JSON for each visit.",
        # It refuses them itself, as Typer's message would show a camera's password.
        takes_extra_arguments=True,
    ),
    "evaluate": Command(
        "evaluate:evaluate",
        "Measure each method on your own photos. Only --embedder needs a database.",
    ),
    "export": Command("export:export", "Write a gallery to a zip that `import` reads back whole."),
    "backup": Command(
        "backups:backup",
        "Copy the whole database to one SQLite file, also while servers are using it.",
    ),
    "restore": Command(
        "backups:restore", "Load a backup into an empty database, SQLite or PostgreSQL."
    ),
    "keys": Command("keys:app", "Create, list and revoke API keys."),
    "embedders": Command("embedders:app", "Bring your own face network, and switch to it."),
}


def main() -> None:
    # A command that is told to stop cleans up after itself, also one that runs in the background.
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.default_int_handler)
    asked_for = next((each for each in sys.argv[1:] if not each.startswith("-")), None)
    options: set[str] = set()
    try:
        command = typer.main.get_command(_application(asked_for))
        options = options_of(command)
        repeated_after_switch(command)()
    except KeyboardInterrupt:  # during the imports; after them, Typer ends in the same way
        sys.exit(130)
    except Refusal as refusal:
        _end_with(type(refusal)(with_flags(refusal.detail, options), **refusal.facts))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _end_with(InvalidRequest(f"{place}{error.strerror or error}.{_cure(error)}"))


def _cure(error: OSError) -> str:
    if not isinstance(error, PermissionError) or sys.platform == "win32":
        return ""
    return (
        f" Facespace runs as user {os.getuid()}. Give that user access, as with `sudo chown -R "
        f"{os.getuid()} FOLDER`. For a folder that is mounted in a container, do so on the host."
    )


def _application(asked_for: str | None) -> typer.Typer:
    app = typer.Typer(
        help="A self-hosted face identification service. Commands work on the database "
        "directly, whether or not a server is running.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name, command in COMMANDS.items():
        if name == asked_for:
            _add(app, name, command)
        else:  # for the list in --help, and for the suggestion after a misspelt name
            app.command(name, help=command.summary)(lambda: None)
    return app


def _add(app: typer.Typer, name: str, command: Command) -> None:
    module, _, attribute = command.place.partition(":")
    with without_collecting():
        found = getattr(import_module(f"facespace.cli.{module}"), attribute)
    if isinstance(found, typer.Typer):
        app.add_typer(found, name=name, help=command.summary)
    else:
        text = f"{command.summary}\n\n{inspect.getdoc(found) or ''}"
        settings = {"allow_extra_args": command.takes_extra_arguments}
        app.command(name, help=text, context_settings=settings)(found)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"facespace {version('facespace')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def _end_with(refusal: Refusal) -> None:
    say(f"Error ({refusal.code}): {refusal.detail}", aside=True)
    if "--json" in sys.argv:
        print_json({"error": {"code": refusal.code, "detail": refusal.detail, **refusal.facts}})
    sys.exit(1)
