import signal
import zipfile
from pathlib import PurePosixPath

import pytest

from tests.support.api import Gallery, ok
from tests.support.photos import pattern
from tests.support.server import Server, altered, eventually

_NO_NAMELESS_FILES = "del os.O_TMPFILE"


def stopping_in(function, how, preamble=""):
    """The command, which gets a signal at the end of that function's first call."""
    module, name = function.rsplit(":")
    return altered(
        f"{preamble}\nimport {module} as module\noriginal = module.{name}\n"
        "def stopping(*args, **kwargs):\n"
        f"    original(*args, **kwargs); os.kill(os.getpid(), {how.value})\n"
        f"module.{name} = stopping"
    )


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("exports") / "data") as server:
        Gallery.of_patterns(server.client, name="club").add("Erasmus", pattern(0))
        yield server


@pytest.mark.full
@pytest.mark.parametrize(
    ("how", "preamble"), [(signal.SIGKILL, ""), (signal.SIGTERM, _NO_NAMELESS_FILES)]
)
@pytest.mark.parametrize(
    ("command", "function"),
    [
        (["export", "club"], "zipfile:ZipFile.writestr"),
        (["backup"], "facespace.store.scratch:ScratchDatabase.move_into"),
    ],
)
def test_a_stopped_export_or_backup_leaves_no_file(
    club, tmp_path, command, function, how, preamble
):
    doomed = Server(club.data_dir, command=stopping_in(function, how, preamble))
    assert doomed.run(*command, tmp_path / "copy").returncode in (-signal.SIGKILL, 130)
    assert list(tmp_path.iterdir()) == []
    Server(club.data_dir, command=altered(preamble)).run_json(*command, tmp_path / "copy")
    assert list(tmp_path.iterdir()) == [tmp_path / "copy"]


@pytest.mark.full
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_restore_leaves_no_copy(club, tmp_path, how):
    club.run_json("backup", tmp_path / "backup.db")
    command = stopping_in("facespace.store.galleries:every", how)
    stopped = Server(tmp_path / "data", command=command).run("restore", tmp_path / "backup.db")
    assert stopped.returncode in (-signal.SIGKILL, 130)
    for file in (tmp_path / "data").iterdir():
        assert b"Erasmus" not in file.read_bytes()


@pytest.mark.full
def test_a_server_removes_the_copy_that_a_killed_restore_once_left(tmp_path):
    left = tmp_path / "data" / ".restore-x1"
    left.mkdir(parents=True)
    (left / "copy").write_text("Erasmus")
    with Server(tmp_path / "data"):
        eventually(lambda: not left.exists())


@pytest.mark.full
def test_awkward_names_stay_out_of_paths_and_terminals_and_come_back_whole(club, tmp_path):
    override = "\N{RIGHT-TO-LEFT OVERRIDE}"
    names = ["CON", "_CON", "nul.txt", "Com¹", "Conrad", f"Ada{override}gpj.exe"]
    gallery = Gallery.of_patterns(club.client)
    for person, name in enumerate(names):
        filename = f"a{override}b.pgm" if person else "aux.pgm"
        ok(gallery.send("enroll", (filename, pattern(person)), subject=name), 201)
    club.run_json("export", gallery.name, tmp_path / "export.zip")
    with zipfile.ZipFile(tmp_path / "export.zip") as archive:
        paths = archive.namelist()[:-1]
    assert override not in "".join(paths)
    assert paths[0] == "_CON/_aux.pgm"
    folders = [PurePosixPath(path).parent.name for path in paths]
    assert folders[2:5] == ["_nul.txt", "_Com¹", "Conrad"]
    assert len(set(folders)) == len(names)

    printed = club.run("import", "again", tmp_path / "export.zip").stdout
    assert "gpj.exe" in printed
    assert override not in printed
    assert Gallery(club.client, "again").names() == names
