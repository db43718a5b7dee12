"""Ray actors and their pool: the only code that imports Ray."""
