from contextlib import closing

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, LargeBinary, String, inspect

from facespace.errors import DatabaseUnavailable
from facespace.store.migrating import exposed_columns
from facespace.store.schema import FORMATS, alembic_config, connect, open_database
from facespace.store.tables import metadata, personal_columns

IMPERSONAL = {
    "galleries": "kind preparation embedder next_embedder space model_state kiosk_notice",
    "features": "space",
    "change_log": "event",
    "embedders": "uuid name sha256 scaling population",
    "embedder_parts": "content",
    "images": "uuid",
    "models": "method params",
    "jobs": "uuid kind status holder request error result",
    "import_files": "outcome code",
    "pictures": "uuid shows visitor space",
    "cameras": "name state detail",
    "access_log": "key_label action request_id",
    "keys": "digest scope label",
}


def test_the_migrations_make_the_tables_that_the_code_expects(tmp_path, database_url):
    database = connect(database_url or tmp_path / "new.db")
    with closing(database), database.migrating() as connection:
        config = alembic_config(connection)
        command.upgrade(config, "head")
        command.check(config)
    revisions = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(revisions)) == FORMATS


def definitions(connection):
    """All but the order of the columns, which depends on when each was added."""
    stored = inspect(connection)
    parts = stored.get_columns, stored.get_foreign_keys, stored.get_unique_constraints
    return {
        name: {
            repr(each)
            for part in (*parts, stored.get_indexes, lambda name: [stored.get_pk_constraint(name)])
            for each in part(name)
        }
        for name in stored.get_table_names()
    }


def test_a_new_database_is_what_the_migrations_would_have_made(tmp_path, database_url):
    with closing(open_database(database_url or tmp_path / "new.db")) as database:
        with database.migrating() as connection:
            created = definitions(connection)
            command.check(alembic_config(connection))  # fails unless its format is the newest
            metadata.drop_all(connection)
            connection.exec_driver_sql("DROP TABLE alembic_version")
        with database.migrating() as connection:
            command.upgrade(alembic_config(connection), "head")
            assert definitions(connection) == created


def test_every_column_of_text_or_bytes_is_marked_personal_or_known_not_to_be():
    unmarked = {
        str(column)
        for table in metadata.sorted_tables
        for column in set(table.c) - set(personal_columns(table))
        if isinstance(column.type, String | LargeBinary | JSON) and column.name != "spacer"
    }
    assert unmarked == {
        f"{table}.{name}" for table, names in IMPERSONAL.items() for name in names.split()
    }


def test_personal_columns_lie_behind_the_spacer_and_in_no_index(tmp_path):
    with closing(open_database(tmp_path / "new.db")) as database, database.read() as connection:
        assert exposed_columns(connection) == []


@pytest.mark.parametrize(
    "url", ["mysql://u:hunter2@h/d", "hunter2", "sqlite://", "postgres://h:x/"]
)
def test_an_unusable_url_is_explained_but_not_repeated(url):
    with pytest.raises(DatabaseUnavailable, match="must look like") as raised:
        open_database(url)
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    file = tmp_path / "facespace.db"
    file.write_bytes(b"something else entirely" * 100)
    with pytest.raises(DatabaseUnavailable, match="not a database"):
        open_database(file)
    assert file.read_bytes() == b"something else entirely" * 100
