"""Read many photo files on every core, and go on past the bad ones."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from facespace import errors, vision
from facespace.service.features.enrollable import MAX_FILE_BYTES, check_file_size
from facespace.service.folders import contact_sheet
from facespace.service.folders.records import FailedFile
from facespace.service.jobs.lease import Progress
from facespace.service.transfer.folders import list_photos

Result = TypeVar("Result")

_FAULTS_OF_A_FILE = errors.UnsupportedImage, errors.DamagedImage, errors.TooLarge


def photos_in(places: Sequence[Path]) -> list[Path]:
    """Each file as it is given, and in place of a folder, the photos below it.

    A folder that can't be listed is kept, so that it is reported like a file that can't be read.
    """
    files = []
    for place in places:
        if place.is_dir():
            files += _photos_below(place)
        else:
            files.append(place)
    if not files:
        raise errors.InvalidRequest(f"There are no photos in {', '.join(map(str, places))}.")
    return files


def _photos_below(folder: Path) -> list[Path]:
    """A folder's photos, less the crops of `facespace group`, which would count a face twice."""
    unlisted: list[Path] = []
    files = [folder / each for each in list_photos(folder, unlisted.append)] + unlisted
    below = {parent for file in files for parent in file.parents} - {folder, *folder.parents}
    grouped = {each for each in below if contact_sheet.is_in(each)}
    return [file for file in files if grouped.isdisjoint(file.parents)]


def read_each(
    files: Sequence[Path], work: Callable[[bytes], Result], workers: int, progress: Progress
) -> Generator[tuple[Path, Result | FailedFile], None, None]:
    """What `work` makes of each file's bytes, in the files' order."""
    with closing(vision.map_in_threads(partial(_read, work), files, workers)) as results:
        for done, outcome in enumerate(zip(files, results, strict=True), 1):
            yield outcome
            progress(done / len(files))


def _read(work: Callable[[bytes], Result], file: Path) -> Result | FailedFile:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return FailedFile(str(file), errors.InvalidRequest.code, f"{error.strerror}.")
    try:
        check_file_size(len(content))
        return work(content)
    except _FAULTS_OF_A_FILE as refusal:
        return FailedFile(str(file), refusal.code, refusal.detail)
