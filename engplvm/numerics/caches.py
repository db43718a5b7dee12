"""A cache folder for Numba and ArviZ, which fail on import where they have none to write to."""

import functools
import os
import stat
import tempfile
from pathlib import Path

from platformdirs import user_cache_path


@functools.cache
def ensure_cache_folder() -> None:
    """If the user's own cannot be written, point this process and its children at another."""
    try:
        user_cache_path().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=user_cache_path()).close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = _private_temporary_folder()


def _private_temporary_folder() -> str:
    """One that later runs find again. Numba runs what it holds, so it must be this user's alone."""
    folder = Path(tempfile.gettempdir(), f"engplvm-cache-{os.geteuid()}")
    if not os.path.lexists(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    is_private = (found.st_uid, found.st_mode) == (os.geteuid(), stat.S_IFDIR | 0o700)
    return str(folder) if is_private else tempfile.mkdtemp(prefix="engplvm-cache-")
