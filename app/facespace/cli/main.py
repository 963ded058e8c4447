"""The entry point: every command, and how a refusal ends one."""

import signal
import sys

import typer

from facespace.cli import data, embedders, folders, importing, keys, serve
from facespace.cli.common import print_json, say
from facespace.cli.enroll import enroll
from facespace.cli.evaluate import evaluate
from facespace.cli.train import train
from facespace.cli.watch import watch
from facespace.errors import InvalidRequest, Refusal

app = typer.Typer(
    help="A self-hosted face identification service. Commands work on the database "
    "directly, whether or not a server is running.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(enroll)
app.command("import")(importing.import_)
app.command()(train)
app.command()(folders.identify)
app.command()(folders.group)
# It refuses extra arguments itself, as Typer's message would show a camera's password.
app.command(context_settings={"allow_extra_args": True})(watch)
app.command()(evaluate)
app.add_typer(keys.app, name="keys")
app.add_typer(embedders.app, name="embedders")
app.command()(data.export)
app.command()(data.backup)
app.command()(data.restore)


def main() -> None:
    # Like Ctrl-C, so that a command that is told to stop cleans up after itself.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except Refusal as refusal:
        _end_with(refusal)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _end_with(InvalidRequest(f"{place}{error.strerror or error}."))


def _end_with(refusal: Refusal) -> None:
    say(f"Error ({refusal.code}): {refusal.detail}", aside=True)
    if "--json" in sys.argv:
        print_json({"error": {"code": refusal.code, "detail": refusal.detail, **refusal.facts}})
    sys.exit(1)
