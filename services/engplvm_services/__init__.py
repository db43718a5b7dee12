"""The aggregator, job runner, datasets and store."""
