"""A posting's places, countries, type of employment and pay."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for column in (
        sa.Column("locations", sa.JSON),
        sa.Column("countries", sa.JSON),
        sa.Column("employment_type", sa.Text),
        sa.Column("salary_min", sa.Double),
        sa.Column("salary_max", sa.Double),
        sa.Column("salary_currency", sa.Text),
        sa.Column("salary_period", sa.Text),
    ):
        op.add_column("postings", column)
