"""Each command imports only what it uses. Imports are most of its time, and stay in memory."""

from importlib.metadata import version

import pytest

from facespace.cli.main import COMMANDS
from facespace.vision import NetworkSource
from tests.support.api import Gallery
from tests.support.assets import networks_dir
from tests.support.photos import face, write_folder
from tests.support.server import Server, altered

DATABASE = {"pydantic", "sqlalchemy"}
FACES = {"numpy", "onnxruntime", "PIL"}
HTTP = {"fastapi", "uvicorn"}
OCCASIONAL = {
    *("alembic", "av", "distributed", "huggingface_hub", "matplotlib", "onnx", "openpyxl"),
    *("pillow_heif", "psycopg", "scipy", "sklearn"),
}


class Observed(Server):
    """Notes the modules that each process has imported by the time it ends."""

    def __init__(self, folder):
        self._record = folder / "modules.txt"
        code = (
            "import atexit, pathlib, sys\n"
            f"record = pathlib.Path({str(self._record)!r})\n"
            "atexit.register(lambda: record.write_text(' '.join(sys.modules)))"
        )
        super().__init__(folder / "data", command=altered(code))

    def last_loaded(self):
        modules = set(self._record.read_text().split())
        self._record.unlink()
        return modules & (DATABASE | FACES | HTTP | OCCASIONAL)

    def loaded_by(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return self.last_loaded()


@pytest.fixture
def observed(tmp_path):
    NetworkSource(networks_dir()).load()  # only the very first start needs onnx
    return Observed(tmp_path)


def test_help_lists_every_command_and_loads_none(observed):
    listed = observed.run("--help").stdout
    assert observed.last_loaded() == set()
    assert all(f" {name} " in listed for name in COMMANDS)


def test_the_version_loads_no_command(observed):
    assert observed.run("--version").stdout == f"facespace {version('facespace')}\n"
    assert observed.last_loaded() <= {"pydantic"}  # Typer converts values with it


@pytest.mark.full
@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_its_own_help_and_imports_nothing_occasional(observed, name):
    said = " ".join(observed.run(name, "--help").stdout.split())
    assert COMMANDS[name].summary in said
    assert observed.last_loaded() <= DATABASE | FACES - {"onnxruntime"}


@pytest.mark.full
def test_keys_and_backups_load_the_database_alone(observed, tmp_path):
    assert observed.loaded_by("keys", "create") == DATABASE
    assert observed.loaded_by("keys", "list") == DATABASE
    assert observed.loaded_by("keys", "revoke", "1") == DATABASE
    assert observed.loaded_by("backup", tmp_path / "copy.db") == DATABASE
    assert observed.loaded_by("restore", tmp_path / "copy.db") == DATABASE


@pytest.mark.full
def test_importing_and_identifying_load_no_server(observed, tmp_path):
    photos = write_folder(tmp_path / "photos", {"Ada/1.pgm": face(0), "Bo/1.pgm": face(1)})
    assert observed.loaded_by("import", "club", photos) == DATABASE | FACES
    assert observed.loaded_by("identify", "club", photos / "Ada/1.pgm") == DATABASE | FACES


@pytest.mark.full
def test_a_new_server_that_enrolls_trains_and_identifies_loads_nothing_occasional(observed):
    with observed:
        gallery = Gallery.create(observed.client, "club")
        for person in range(3):
            gallery.add(f"p{person}", face(person, 0), face(person, 1))
        gallery.train()
        assert gallery.who(face(1, 1)) == "p1"
    assert observed.last_loaded() == DATABASE | FACES | HTTP
