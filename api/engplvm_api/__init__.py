"""FastAPI routes, the web page and the command line."""
