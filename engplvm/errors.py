"""Errors that users are meant to read."""


class InputError(ValueError):
    """A table, spec or request that cannot be used. The message names the cause and the fix."""
