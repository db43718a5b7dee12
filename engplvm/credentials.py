"""Where the service keeps its data, and how a client on the same machine finds its token."""

import os
from pathlib import Path

from platformdirs import user_data_path

TOKEN_FILE = "token"


def default_data_dir() -> Path:
    return Path(os.environ.get("ENGPLVM_DATA_DIR") or user_data_path("engplvm"))


def find_token(data_dir: Path | str | None = None) -> str | None:
    """`ENGPLVM_TOKEN`, or else the token that the service made in its data folder."""
    if token := os.environ.get("ENGPLVM_TOKEN", "").strip():
        return token
    path = Path(data_dir or default_data_dir(), TOKEN_FILE)
    return path.read_text().strip() or None if path.exists() else None
