"""Alembic runs this for each set of tables, inside the transaction that `migrate` holds."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
