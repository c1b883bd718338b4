"""Alembic's entry point. `store.schema` hands it a connection that is already in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="threshold")
context.run_migrations()
