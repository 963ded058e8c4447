"""`facespace backup` and `restore`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument

from facespace.cli.common import AsJson, open_storage
from facespace.cli.output import print_json, say
from facespace.errors import InvalidRequest
from facespace.store.backup import load, snapshot
from facespace.store.files import check_new_file, new_file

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
            with snapshot(storage.database, storage.settings.data_dir) as copy:
                copy.copy_into(sys.stdout.buffer)
            sys.stdout.buffer.flush()
            return None
        check_new_file(file)
        with snapshot(storage.database, file.parent) as copy, new_file(file) as new:
            copy.move_into(new)
    if as_json:
        return print_json({"file": str(file), "bytes": file.stat().st_size})
    return say(f"Wrote {file}. It holds faces: keep it as safe as the database itself.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A backup, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    name = "The input" if file == _PIPE else str(file)
    with (
        open_storage(create=True) as storage,
        nullcontext(sys.stdin.buffer) if file == _PIPE else file.open("rb") as stream,
    ):
        load(stream, name, storage.database, storage.settings.data_dir)
    return print_json({"file": str(file)}) if as_json else say("Restored the backup.")
