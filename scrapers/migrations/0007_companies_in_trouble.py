"""An index of the companies whose last read was not `ok`, the longest failing first."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    in_trouble = sa.text("last_outcome <> 'ok'")
    op.create_index(
        "companies_in_trouble",
        "companies",
        ["job", sa.text("failure_streak DESC"), "name"],
        sqlite_where=in_trouble,
        postgresql_where=in_trouble,
    )
