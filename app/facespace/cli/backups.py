"""`facespace backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from facespace.cli.common import AsJson, open_storage
from facespace.cli.output import print_json, say
from facespace.errors import InvalidRequest
from facespace.service.transfer import backups

# A pipe takes a backup into or out of a container, whose user may write to no folder of the host.
_PIPE = Path("-")


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="A new file, or - for standard output.")],
    as_json: AsJson = False,
) -> None:
    if file == _PIPE and (as_json or sys.stdout.isatty()):
        raise InvalidRequest(
            "With -, the backup itself is the output. Redirect it to a file, without --json. "
            "In a container, use `exec -T`."
        )
    with open_storage() as storage:
        if file == _PIPE:
            return backups.back_up_to_stream(storage, sys.stdout.buffer)
        backups.back_up(storage, file)
    if as_json:
        return print_json({"file": str(file), "bytes": file.stat().st_size})
    return say(f"Wrote {file}. It holds faces: keep it as safe as the database itself.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A backup, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    with open_storage(create=True) as storage:
        if file == _PIPE:
            backups.restore_from_stream(storage, sys.stdin.buffer, "The input")
        else:
            backups.restore(storage, file)
    return print_json({"file": str(file)}) if as_json else say("Restored the backup.")
