"""The ensemble job: the search over cells, and what it answers."""
