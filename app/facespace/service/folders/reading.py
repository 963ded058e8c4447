"""Read many photo files on every core, and go on past the bad ones."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from facespace import errors, vision
from facespace.service.features.enrollable import MAX_FILE_BYTES, check_file_size
from facespace.service.folders import contact_sheet
from facespace.service.folders.records import FailedFile
from facespace.service.jobs.lease import Progress
from facespace.service.transfer.folders import list_photos

Result = TypeVar("Result")

# Enough that one slow photo doesn't leave the other cores idle.
_AHEAD_FOR_EACH_WORKER = 32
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
    """Without the crops that `facespace group` wrote, which would count each face twice."""
    unlisted: list[Path] = []
    files = [folder / each for each in list_photos(folder, unlisted.append)] + unlisted
    below = {parent for file in files for parent in file.parents} - {folder, *folder.parents}
    grouped = {each for each in below if contact_sheet.is_in(each)}
    return [file for file in files if grouped.isdisjoint(file.parents)]


def read_each(
    files: Sequence[Path], work: Callable[[bytes], Result], workers: int, progress: Progress
) -> Generator[tuple[Path, Result | FailedFile], None, None]:
    """What `work` makes of each file's bytes, in the files' order."""
    waiting = iter(files)
    ahead: deque[Future[Result | FailedFile]] = deque()
    pool = ThreadPoolExecutor(workers, "photos")
    try:
        # Each worker has a core of its own, and numpy's threads would only compete with them.
        with threadpool_limits(1, "blas"):
            for done, file in enumerate(files, 1):
                for coming in islice(waiting, _AHEAD_FOR_EACH_WORKER * workers - len(ahead)):
                    ahead.append(pool.submit(_read, coming, work))
                yield file, ahead.popleft().result()
                progress(done / len(files))
    finally:
        pool.shutdown(cancel_futures=True)


def _read(file: Path, work: Callable[[bytes], Result]) -> Result | FailedFile:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return FailedFile(str(file), errors.InvalidRequest.code, f"{error.strerror}.")
    try:
        check_file_size(len(content))
        return vision.patiently(lambda: work(content))
    except _FAULTS_OF_A_FILE as refusal:
        return FailedFile(str(file), refusal.code, refusal.detail)
