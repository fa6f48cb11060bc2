"""What a company is known by besides its name and address, and the redo log of catalog edits."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("catalog_id", "catalog_name", "board_url", "selector"):
        op.add_column("companies", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.create_table(
        "catalog_steps",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("companies", sa.LargeBinary),
    )
