"""What runs a job, whatever its kind: plans, tasks, records and a local pool."""
