"""The XMP files beside photos: which belongs to which, whose tags count, and how one is saved."""

import os
import secrets
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from facespace.errors import InvalidRequest, TooLarge
from facespace.service.folders.reading import files_below
from facespace.service.tags.regions import Region
from facespace.service.tags.xmp import Xmp
from facespace.service.transfer.folders import has_image_suffix, is_hidden
from facespace.store.files import new_file
from facespace.vision.images.metadata import Metadata

if sys.platform != "win32":
    import fcntl

_MAX_BYTES = 16 * 2**20
# The start of a sidecar's name until it takes the old one's place. Only a kill leaves such a file.
_UNFINISHED = ".facespace-unfinished-"


class Library:
    """The photos below a folder, and their sidecars. Other programs know a photo by its suffix."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InvalidRequest(f"{folder} is not a folder.")
        self.folder = folder
        everything, unlisted = files_below(folder)
        self._unfinished = [each for each in everything if each.name.startswith(_UNFINISHED)]
        files = [each for each in everything if not is_hidden(each.name)]
        photos = [folder / each for each in files if has_image_suffix(each.name)]
        self.sidecars = [folder / each for each in files if each.suffix.lower() == ".xmp"]
        self._by_stem = {_stem(each): each for each in self.sidecars}
        self._namesakes = Counter(map(_stem, photos))
        # A folder that can't be listed is reported like a photo that can't be read.
        self.photos = photos + unlisted

    def sidecars_of(self, photo: Path) -> list[Path]:
        """`photo.jpg.xmp` and then `photo.xmp`, as Immich looks for them, where they exist.

        Two photos with one stem may show different people, so `photo.xmp` belongs to neither.
        """
        stems = [str(photo), *([_stem(photo)] if self._namesakes[_stem(photo)] == 1 else [])]
        return [self._by_stem[stem] for stem in stems if stem in self._by_stem]

    def documents(self, photo: Path, metadata: Metadata) -> Iterator[Xmp]:
        """The sidecars and then the photo's XMP. The first with a person's tags hides the rest."""
        for xmp in map(_read, self.sidecars_of(photo)):
            yield xmp
            if xmp.has_own_tags:
                return
        inside = Xmp(b"", "")
        for packet in metadata.xmp:
            if b"Region" in packet:  # a damaged packet matters only if it may hold tags
                inside.copy_regions(Xmp(packet, "The photo's XMP"))
        yield inside

    def remove_unfinished(self) -> None:
        for each in self._unfinished:
            with _locked(self.folder / each.parent):
                (self.folder / each).unlink(missing_ok=True)


def edit_sidecar(
    file: Path, change: Callable[[Xmp], None], photo: Path, *, dry_run: bool = False
) -> tuple[Counter[Region], Counter[Region]]:
    """Give the regions before and after the change. The file is saved only if they differ."""
    with _locked(file.resolve().parent):
        xmp = _read(file)
        before = Counter(xmp.regions())
        change(xmp)
        after = Counter(xmp.regions())
        if before != after and not dry_run:
            _save(file, xmp, photo)
    return before, after


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Runs of `tag` take turns in a folder, or one could undo what another has just written."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # some network drives have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _read(file: Path) -> Xmp:
    """A sidecar that doesn't exist is empty."""
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        content = b""
    except OSError as error:
        raise InvalidRequest(f"{file.name} can't be read: {error.strerror}.") from None
    if len(content) > _MAX_BYTES:
        raise TooLarge(f"{file.name} has over {_MAX_BYTES >> 20} MB, too much for a sidecar.")
    return Xmp(content, file.name)


def _save(file: Path, xmp: Xmp, photo: Path) -> None:
    """Replace the file in one step. It keeps its owner and its mode, or else gets the photo's."""
    exists = file.exists()
    if exists and not os.access(file, os.W_OK):
        raise InvalidRequest(f"{file.name} is read-only.")
    if xmp.is_empty:
        file.unlink(missing_ok=True)
        return
    file, like = (file.resolve(), file.stat()) if exists else (file, photo.stat())
    whole = file.with_name(_UNFINISHED + secrets.token_hex(8))
    with new_file(whole) as stream:
        stream.write(bytes(xmp))
    with suppress(OSError):  # a memory card has no modes, and only root may give a file away
        whole.chmod(like.st_mode & 0o666 | stat.S_IWUSR)
        os.chown(whole, -1, like.st_gid)
        os.chown(whole, like.st_uid, -1)
    whole.replace(file)


def _stem(file: Path) -> str:
    return str(file).removesuffix(file.suffix)
