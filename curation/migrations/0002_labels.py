"""The rows of label jobs, and corrections field by field."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("terms", sa.Column("corrections", sa.Text))
    op.add_column("terms", sa.Column("earlier_answers", sa.Text))
    op.create_index("terms_by_id", "terms", ["job", "id"])
    op.create_table(
        "label_rows",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False, server_default="open"),
        sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("reason", sa.Text),
        sa.Column("answer", sa.Text),
        sa.Column("manual", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("model", sa.Text),
        sa.Column("prompt_version", sa.Text),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("answered_at", sa.DateTime(timezone=True)),
        sa.Column("corrections", sa.Text),
        sa.Column("earlier_answers", sa.Text),
        sa.Column("priority", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("input_hash", sa.Text, nullable=False),
        sa.Column("answered_hash", sa.Text),
        sa.Column("corrected_hash", sa.Text),
        sa.Column("cut", sa.Boolean, nullable=False),
        sa.Column("sendable", sa.Boolean, nullable=False),
        sa.Column("seen_in", sa.Text, nullable=False),
        sa.Column("gone_at", sa.DateTime(timezone=True)),
        sa.Column("data_hash", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.UniqueConstraint("job", "key", name="label_rows_by_key"),
    )
    op.create_index(
        "label_rows_in_turn", "label_rows", ["job", "state", sa.text("priority DESC"), "id"]
    )
    op.create_index("label_rows_by_id", "label_rows", ["job", "id"])
