"""Datasets, jobs and observations."""

from alembic import op
from sqlalchemy import JSON, Column, ForeignKey, Integer, String, UniqueConstraint

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        Column("position", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("name", String),
        Column("created_at", String, nullable=False),
        Column("rows", Integer, nullable=False),
        Column("column_count", Integer, nullable=False),
        Column("description", JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("position", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("dataset_id", String, ForeignKey("datasets.id"), nullable=False, index=True),
        Column("spec", JSON, nullable=False),
        Column("data_digest", String, nullable=False),
        Column("state", String, nullable=False, index=True),
        Column("error", String),
        Column("done", Integer, nullable=False),
        Column("total", Integer, nullable=False),
        Column("reused_tasks", Integer, nullable=False),
        Column("created_at", String, nullable=False),
        Column("started_at", String),
        Column("finished_at", String),
        Column("idempotency_key", String, unique=True),
        Column("request_digest", String, nullable=False),
    )
    op.create_table(
        "observations",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("index", Integer, primary_key=True),
        Column("created_at", String, nullable=False),
        Column("rows", Integer, nullable=False),
        Column("log_likelihoods", JSON, nullable=False),
        Column("idempotency_key", String),
        Column("request_digest", String, nullable=False),
        UniqueConstraint("job_id", "idempotency_key"),
    )
