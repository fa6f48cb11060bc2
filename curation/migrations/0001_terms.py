"""Terms: the backlog and the overlay."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "terms",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("term", sa.Text, nullable=False),
        sa.Column("language", sa.Text),
        sa.Column("frequency", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("state", sa.Text, nullable=False, server_default="open"),
        sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("reason", sa.Text),
        sa.Column("answer", sa.Text),
        sa.Column("manual", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("model", sa.Text),
        sa.Column("prompt_version", sa.Text),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("answered_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("job", "key", name="terms_by_key"),
    )
    op.create_index("terms_in_turn", "terms", ["job", "state", sa.text("frequency DESC"), "id"])
