"""The store: SQLite for what exists, and files for what it holds.

- One process owns a store and makes every write. Others may read its files.
- Files are written before the row that names them and removed after it, so a row's files exist.
- A dataset, a job and an observation are on disk before they are acknowledged.
- Every file and row has a checksum, and nothing whole is removed unless a user deletes it.
- A job that has ended never changes, but for its name.
"""
