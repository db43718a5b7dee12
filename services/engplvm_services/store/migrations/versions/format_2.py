"""Jobs have a name and an answer, and uploads an idempotency key."""

import json
from contextlib import suppress

from alembic import context, op
from sqlalchemy import JSON, Column, String, text

from engplvm_services.store.schema import answer_of

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("jobs", Column("name", String))
    op.add_column("jobs", Column("answer", JSON))
    op.add_column("datasets", Column("idempotency_key", String))
    op.add_column("datasets", Column("request_digest", String))
    op.create_index("ix_datasets_idempotency_key", "datasets", ["idempotency_key"], unique=True)

    root, connection = context.config.attributes["root"], op.get_bind()
    for job_id in connection.scalars(text("SELECT id FROM jobs WHERE state = 'succeeded'")).all():
        with suppress(OSError, ValueError):  # one damaged job must not lock away the others
            result = json.loads((root / "jobs" / job_id / "result.json").read_bytes())
            connection.execute(
                text("UPDATE jobs SET answer = :answer WHERE id = :id"),
                {"answer": json.dumps(answer_of(result)), "id": job_id},
            )
