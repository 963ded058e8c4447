"""Read many photo files on every core, and go on past the bad ones."""

import errno
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from facespace import errors, vision
from facespace.service.features.enrollable import MAX_FILE_BYTES, check_file_size
from facespace.service.folders import contact_sheet
from facespace.service.folders.records import FailedFile
from facespace.service.jobs.lease import Progress
from facespace.service.runtime.switches import repeated_after_switch
from facespace.service.transfer.folders import is_ignored, list_folder

Result = TypeVar("Result")

_FAULTS_OF_A_FILE = (
    errors.UnsupportedImage,
    errors.DamagedImage,
    errors.TooLarge,
    errors.InvalidRequest,
)


def photos_in(places: Sequence[Path]) -> list[Path]:
    """Each file as it is given, and in place of a folder, the photos below it.

    A folder that can't be listed is kept, so that it is reported like a file that can't be read.
    """
    files = []
    for place in places:
        if place.is_dir():
            below, unlisted = files_below(place)
            files += [place / each for each in below if not is_ignored(each)] + unlisted
        else:
            files.append(place)
    if not files:
        raise errors.InvalidRequest(f"There are no photos in {', '.join(map(str, places))}.")
    return files


def files_below(folder: Path) -> tuple[list[PurePosixPath], list[Path]]:
    """A folder's files, less the crops that `group` made of them, and its unreadable folders."""
    unlisted: list[Path] = []
    files = list_folder(folder, unlisted.append)
    sheets = (file for file in files if file.name == contact_sheet.FILE_NAME)
    grouped = tuple(f"{sheet.parent}/" for sheet in sheets if sheet.parent.name)
    return [file for file in files if not str(file).startswith(grouped)], unlisted


def read_each(
    files: Sequence[Path], work: Callable[[Path, bytes], Result], workers: int, progress: Progress
) -> Generator[tuple[Path, Result | FailedFile], None, None]:
    """What `work` makes of each file and its bytes, in the files' order."""
    with closing(vision.map_in_threads(partial(_read, work), files, workers)) as results:
        for done, outcome in enumerate(zip(files, results, strict=True), 1):
            yield outcome
            progress(done / len(files))


def _read(work: Callable[[Path, bytes], Result], file: Path) -> Result | FailedFile:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        check_file_size(len(content))
        return repeated_after_switch(work)(file, content)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        return FailedFile(str(file), errors.InvalidRequest.code, f"{error.strerror}.")
    except _FAULTS_OF_A_FILE as refusal:
        return FailedFile(str(file), refusal.code, refusal.detail)
