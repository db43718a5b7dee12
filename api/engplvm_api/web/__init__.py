"""The web page, and the report that is made of its views."""
