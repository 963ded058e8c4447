"""A schema change, made in a copy of the project as docs/development.md says, loses nothing."""

import base64
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from PIL import Image

from facespace.service.evaluation.job import EVALUATE
from facespace.store import change_log, import_files, jobs
from facespace.store.schema import FORMATS, connect, open_database
from facespace.vision import Box
from tests.store.recipes import build, dump, load, photos
from tests.support.api import Gallery
from tests.support.server import Server, altered
from tests.vision.pictures import turned_by_xmp

ROOT = Path(__file__).parents[2]
NEXT = "9000"
SUBJECTS = 'subjects = _table(\n    "subjects",\n'
NEW_COLUMNS = '    Column("badge", Integer, unique=True),\n    _personal("nickname", Text),\n'


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        for part in ("app", "migrations"):
            shutil.copytree(ROOT / part, folder / part)
        shutil.copy(ROOT / "alembic.ini", folder)
        self.edit("store/schema.py", f'"{FORMATS[-1]}"', f'"{FORMATS[-1]}", "{NEXT}"')

    def edit(self, module, old, new):
        file = self.folder / "app/facespace" / module
        assert file.read_text().count(old) == 1
        file.write_text(file.read_text().replace(old, new))

    def write_migration(self, body):
        (self.folder / f"migrations/versions/{NEXT}_by_hand.py").write_text(
            f"import sqlalchemy as sa\nfrom alembic import op\nrevision = {NEXT!r}\n"
            f"down_revision = {FORMATS[-1]!r}\ndef upgrade():\n    {body}\n"
        )

    def alembic(self, address, *arguments):
        url = f"sqlite:///{address}" if isinstance(address, Path) else address
        ours = {"PYTHONPATH": str(self.folder / "app"), "FACESPACE_DATABASE_URL": url}
        command = [sys.executable, "-m", "alembic", *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=os.environ | ours, capture_output=True, text=True
        )

    def server(self, data_dir, database_url=None):
        """It recomputes no features, which would change rows while they are compared."""
        command = altered(
            f"import sys\nsys.path.insert(0, {str(self.folder / 'app')!r})\n"
            "from facespace.service.features import recompute\n"
            "recompute.queue_due = lambda service: None"
        )
        return Server(data_dir, database_url=database_url, command=command)


@pytest.fixture(scope="module")
def with_new_columns(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    checkout.edit("store/tables.py", SUBJECTS, SUBJECTS + NEW_COLUMNS)
    for arguments in [("upgrade", "head"), ("revision", "--autogenerate", "--rev-id", NEXT)]:
        done = checkout.alembic(checkout.folder / "scratch.db", *arguments)
        assert done.returncode == 0, done.stderr
    return checkout


def first_format(data_dir, database_url=None):
    """Each table once had higher ids than it has now, as after a deletion."""
    recipe = load(FORMATS[0])
    for table in recipe["tables"].values():
        table["last_id"] += 100
    data_dir.mkdir()
    address = database_url or data_dir / "facespace.db"
    build(recipe, FORMATS[0], address)
    with closing(connect(address)) as database:
        database.allow_concurrency()
    return address


def ids(tables):
    return {name: {row["id"] for row in table["rows"]} for name, table in tables.items()}


@pytest.mark.full
@pytest.mark.parametrize("through", ["command", "server"])
def test_a_unique_column_keeps_every_row_and_no_id_is_used_again(
    through, with_new_columns, tmp_path, database_url
):
    address = first_format(tmp_path / "data", database_url)
    original = dump(address)
    assert with_new_columns.alembic(address, "upgrade", FORMATS[-1]).returncode == 0
    before = dump(address)
    removals = original.pop("removals")["rows"]
    assert ids(original).items() <= ids(before).items()
    assert [row | {"id": 0, "event": "erased"} for row in removals] == [
        row | {"id": 0} for row in before["change_log"]["rows"]
    ]
    server = with_new_columns.server(tmp_path / "data", database_url)
    if through == "command":
        assert with_new_columns.alembic(address, "upgrade", "head").returncode == 0
        assert dump(address) == before

    with server:
        after = dump(address)
        assert with_new_columns.alembic(address, "check").returncode == 0
        for name in before.keys() - {"jobs", "import_files"}:  # a server lets old imports expire
            assert after[name] == before[name], name
        lab = Gallery(server.client, "Lab")
        lab.add("Newcomer", photos()["pattern 5.0"])
        (new_id,) = ids(dump(address))["subjects"] - ids(before)["subjects"]
        assert new_id > before["subjects"]["last_id"]
        # Foreign keys are on again.
        lab.delete("subjects", "Newcomer")
        assert ids(dump(address))["images"] == ids(before)["images"]


def test_the_log_of_changes_takes_over_removals_stamps_and_cutoffs(tmp_path, database_url):
    recipe, address = load("0002"), database_url or tmp_path / "facespace.db"
    old = {name: table["rows"] for name, table in recipe["tables"].items()}
    lab = old["galleries"][0] = old["galleries"][0] | {"cutoff_revision": 3}
    emptying = {"gallery_id": lab["id"], "revision": 2, "oldest_revision": 0}
    old["removals"].append(emptying | {"id": 1000})
    build(recipe, "0002", address)
    with closing(open_database(address)) as database, database.read() as connection:
        assert all(
            change_log.has_stamp(connection, row["gallery_id"], row["revision"], row["stamp"])
            for row in old["past_revisions"]
        )
        events = [change_log.events_since(connection, lab["id"], since) for since in (1, 2, 3)]
        assert [each & {"emptied", "lapsed"} for each in events] == [
            {"emptied", "lapsed"},
            {"lapsed"},
            set(),
        ]
        erased = old["removals"][0]
        assert change_log.departures(connection, lab["id"], 0) == {erased["subject_id"]: None}
        assert change_log.lost_images_of(connection, lab["id"], erased["revision"] - 1)
        assert not change_log.lost_images_of(connection, lab["id"], erased["revision"])


def test_the_boxes_of_an_import_that_waits_are_converted_once(tmp_path, database_url):
    recipe, address = load("0002"), database_url or tmp_path / "facespace.db"
    content, box = turned_by_xmp(Image.new("L", (40, 30)), 6, "PNG"), asdict(Box(3, 5, 10, 20))
    rows = recipe["tables"]["import_files"]["rows"]
    for row, is_turned in zip(rows, [True, False], strict=False):
        row |= {"outcome": None, "box": box | {"turned_by_xmp": is_turned}}
        row["content"] = {"base64": base64.b64encode(content).decode()}
    build(recipe, "0002", address)
    with closing(open_database(address)) as database, database.read() as connection:
        waiting = import_files.pending(connection, rows[0]["job_id"], 0, 10)
    assert [file.box for file, _ in waiting] == [asdict(Box(5, 27, 20, 10)), box]


@pytest.mark.parametrize(("revision", "outdated"), [("0001", True), ("0002", False)])
def test_an_evaluation_that_noted_no_revision_counts_as_outdated(
    revision, outdated, tmp_path, database_url
):
    recipe, address = load(revision), database_url or tmp_path / "facespace.db"
    build(recipe, revision, address)
    (stored,) = (row for row in recipe["tables"]["jobs"]["rows"] if row["kind"] == "evaluate")
    with closing(open_database(address)) as database, database.read() as connection:
        result = EVALUATE.result(connection, jobs.find(connection, stored["uuid"]))
    assert result.outdated is outdated


@pytest.mark.full
def test_rebuilt_tables_keep_their_definition_and_leave_no_stale_bytes(tmp_path):
    checkout, file = Checkout(tmp_path / "checkout"), first_format(tmp_path / "data")
    checkout.write_migration(
        "for name in set(sa.inspect(op.get_bind()).get_table_names()) - {'alembic_version'}:\n"
        "        with op.batch_alter_table(name, recreate='always'): pass"
    )
    assert checkout.alembic(file, "upgrade", FORMATS[-1]).returncode == 0
    before = dump(file)
    assert checkout.alembic(file, "upgrade", "head").returncode == 0
    assert checkout.alembic(file, "check").returncode == 0
    assert dump(file) == before
    with closing(sqlite3.connect(file)) as connection:
        query = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
        assert {name for (name,) in connection.execute(query)} == before.keys()

    needles = ["Zoë 1".encode(), photos()["pattern 1.0"][-40:]]
    assert all(needle in file.read_bytes() for needle in needles)
    with checkout.server(file.parent) as server:
        Gallery(server.client, "Lab").delete("subjects", "Zoë 1")
        on_disk = b"".join(each.read_bytes() for each in file.parent.glob("facespace.db*"))
    assert not any(needle in on_disk for needle in needles)


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_a_rebuild_does_not_hold_the_table_in_memory(tmp_path):
    checkout, file = Checkout(tmp_path / "checkout"), first_format(tmp_path / "data")
    assert checkout.alembic(file, "upgrade", FORMATS[-1]).returncode == 0
    with closing(sqlite3.connect(file)) as connection, connection:
        megabytes = 3 * connection.execute("UPDATE images SET content = zeroblob(3e6)").rowcount
    checkout.write_migration(
        "import psutil\n"
        "    before = psutil.Process().memory_info().rss\n"
        "    with op.batch_alter_table('images', recreate='always'): pass\n"
        "    status = dict(line.split(':') for line in open('/proc/self/status'))\n"
        "    print((int(status['VmHWM'].split()[0]) * 1024 - before) // 10**6)"
    )
    assert int(checkout.alembic(file, "upgrade", "head").stdout) < megabytes / 2


@pytest.mark.full
@pytest.mark.parametrize(
    ("migration", "cause"),
    [
        ("op.execute('DELETE FROM subjects')", "missing rows of `subjects`"),
        ("op.create_index('by_name', 'subjects', ['name'])", "subjects.name could not"),
        (
            "with op.batch_alter_table('images') as t: t.create_unique_constraint('u', ['digest'])",
            "images.digest could not",
        ),
        ("op.execute('UPDATE galleries SET spacer = zeroblob(1)')", "galleries.name could not"),
        (
            "with op.batch_alter_table('subjects', recreate='always', "
            "partial_reordering=[('name', 'spacer')]): pass",
            "subjects.name, subjects.uuid, subjects.display_name, subjects.metadata could not",
        ),
    ],
)
def test_a_harmful_migration_is_undone(migration, cause, tmp_path):
    checkout, file = Checkout(tmp_path / "checkout"), first_format(tmp_path / "data")
    before = file.read_bytes()
    checkout.write_migration(migration)
    done = checkout.alembic(file, "upgrade", "head")
    assert done.returncode == 1
    assert cause in done.stderr
    assert file.read_bytes() == before
