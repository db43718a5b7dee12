"""One router for each resource under /v1."""
