"""A finished job as its users read it: rows of answers, and what the page draws."""
