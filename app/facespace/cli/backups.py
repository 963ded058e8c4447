"""`facespace backup` and `restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from facespace.cli.common import AsJson, open_storage
from facespace.cli.output import print_json, say
from facespace.service.transfer import backups


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="A new file.")], as_json: AsJson = False
) -> None:
    with open_storage() as storage:
        backups.back_up(storage, file)
    if as_json:
        return print_json({"file": str(file), "bytes": file.stat().st_size})
    return say(f"Wrote {file}. It holds faces: keep it as safe as the database itself.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A backup.")], as_json: AsJson = False
) -> None:
    with open_storage(create=True) as storage:
        backups.restore(storage, file)
    return print_json({"file": str(file)}) if as_json else say(f"Restored {file}.")
