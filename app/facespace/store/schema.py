"""Open a database, and bring it to today's format."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, exc, inspect, make_url, select

from facespace.errors import DatabaseUnavailable, InvalidRequest
from facespace.store.database import Database, first_line
from facespace.store.postgres import PostgresDatabase
from facespace.store.sqlite import SqliteDatabase
from facespace.store.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

# Every migration, oldest first. Listed so that an ordinary start need not load Alembic.
FORMATS = ("0001", "0002", "0003")
# Where Alembic notes the format, as it would define the table itself.
_version = Table(
    "alembic_version",
    MetaData(naming_convention={"pk": "%(table_name)s_pkc"}),
    Column("version_num", String(32), primary_key=True),
)


def connect(address: str | Path) -> Database:
    """A database at a URL, or in a SQLite file, in whatever format it has."""
    if isinstance(address, Path):
        return SqliteDatabase(address)
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = make_url("unknown://")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return PostgresDatabase(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return SqliteDatabase(Path(str(url.database)))
    raise DatabaseUnavailable(
        "FACESPACE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE "
        "or sqlite:///FILE."
    )


def open_database(address: str | Path) -> Database:
    database = connect(address)
    try:
        migrate(database)
        database.allow_concurrency()
    except BaseException:
        database.close()
        raise
    return database


def migrate(database: Database) -> None:
    """Run the missing migrations in one transaction, so that a crash leaves the old format."""
    try:
        with database.engine.connect() as connection:
            if _format_of(connection) == FORMATS[-1]:
                return
    except exc.DatabaseError as error:
        raise DatabaseUnavailable(f"The database can't be opened: {first_line(error)}.") from None

    with database.migrating() as connection:
        # Asked again, as another process may have migrated while we waited.
        if _format_of(connection) == FORMATS[-1]:
            return
        if inspect(connection).has_table(_version.name):
            _upgrade(connection)
        else:
            _create(connection)


def _create(connection: Connection) -> None:
    """Create the tables without Alembic, which takes a quarter second and stays in memory."""
    metadata.create_all(connection, checkfirst=False)
    _version.create(connection)
    connection.execute(_version.insert().values(version_num=FORMATS[-1]))


def _upgrade(connection: Connection) -> None:
    from alembic import command

    command.upgrade(alembic_config(connection), "head")


def is_backup(database: Database) -> bool:
    """A backup from a newer release is refused as a bad input, and not as an outage."""
    with database.read() as connection:
        try:
            return _format_of(connection) is not None
        except DatabaseUnavailable as newer:
            raise InvalidRequest(newer.detail) from None


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    package = Path(__file__).resolve().parents[1]
    in_checkout = package.parent.name == "app" and (package.parents[1] / "alembic.ini").exists()
    folder = (package.parents[1] if in_checkout else package) / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    found: str | None = connection.scalar(select(_version.c.version_num))
    if found is not None and found not in FORMATS:
        raise DatabaseUnavailable(
            f"The database has format {found}, from a newer release of Facespace; this one reads "
            f"up to {FORMATS[-1]}. It was left untouched. Upgrade Facespace, or restore a backup."
        )
    return found
