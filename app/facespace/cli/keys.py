"""`facespace keys`."""

from datetime import datetime
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, open_storage
from facespace.cli.output import print_json, print_table, say
from facespace.service import keys
from facespace.service.runtime.storage import find_gallery

app = typer.Typer(no_args_is_help=True)


@app.command()
def create(
    scope: Annotated[
        keys.Scope, Option(help="What the key may do. Each scope includes those before it.")
    ] = "identify",
    gallery: Annotated[str | None, Option(help="Tie the key to this gallery.")] = None,
    label: Annotated[str | None, Option(help="A note on whose key it is.")] = None,
    expires_at: Annotated[
        datetime | None,
        Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="Refuse it from then on: 2030-06-01, or 2030-06-01T18:00+02:00. Without an "
            "offset, it is this machine's time.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it. It is shown this once: only its hash is stored."""
    with open_storage(create=gallery is None) as storage:
        tied_to = None if gallery is None else find_gallery(storage, gallery)
        key = keys.create(storage, scope, tied_to, label, expires_at)
    if as_json:
        return print_json(key)
    say(f"Key {key.id}, of scope {key.scope}. It won't be shown again:", aside=True)
    return say(key.key)


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the stored keys, without the keys themselves."""
    with open_storage(create=True) as storage:
        stored = keys.every(storage)
    if as_json:
        items = [key.model_dump(mode="json") for key in stored]
        return print_json({"items": items, "total": len(items)})
    rows = [
        (
            *(key.id, key.scope, key.gallery or "(all)", key.created_at.date()),
            f"{key.expires_at:%Y-%m-%d %H:%M} UTC" if key.expires_at else "",
            key.label or "",
        )
        for key in stored
    ]
    return print_table(["Id", "Scope", "Gallery", "Created", "Expires", "Label"], rows)


@app.command()
def revoke(
    key: Annotated[str, Argument(metavar="ID_OR_KEY", help="An id from the list, or the key.")],
    as_json: AsJson = False,
) -> None:
    """Revoke a key. Every server refuses it from its next request on."""
    with open_storage() as storage:
        revoked = keys.revoke(storage, key)
    return print_json(revoked) if as_json else say(f"Revoked key {revoked.id}.")
