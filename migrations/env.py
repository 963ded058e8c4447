"""Runs migrations on the connection that is passed in, or else on the configured database."""

from alembic import context
from sqlalchemy import Connection

from facespace.service.runtime.settings import Settings
from facespace.store.schema import connect
from facespace.store.tables import metadata


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, transactional_ddl=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with connect(Settings().database_address).write(alone=True) as own:
        run(own)
