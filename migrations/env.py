"""Runs migrations on the connection that is passed in, or else on the configured database."""

from contextlib import closing

from alembic import context

from facespace.service.runtime.settings import Settings
from facespace.store.migrating import run_migrations
from facespace.store.schema import connect

if given := context.config.attributes.get("connection"):
    run_migrations(context, given)
else:
    with closing(connect(Settings().database_address)) as database, database.migrating() as own:
        run_migrations(context, own)
