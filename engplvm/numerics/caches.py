"""A cache folder for Numba and ArviZ, which fail on import where they have none to write to.

Workers also take turns at filling Numba's cache.
"""

import contextlib
import functools
import os
import stat
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

_LONGEST_WAIT = 20  # seconds, for another process that is compiling the same loop


@functools.cache
def ensure_cache_folder() -> None:
    """If the user's own cannot be written, point this process and its children at another."""
    try:
        user_cache_path().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=user_cache_path()).close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = _private_temporary_folder()


def in_turns(loop: Any) -> Any:
    """Let one process at a time compile a cached Numba function, so that the others can load it."""
    from numba.core.compiler_lock import global_compiler_lock

    if not (compile_or_load := getattr(loop, "compile", None)):
        return loop  # as under NUMBA_DISABLE_JIT

    def compile_in_turn(signature: Any) -> Any:
        path = Path(loop.stats.cache_path, f"{loop.__module__}.{loop.__name__}.lock")
        # Numba's own lock comes first, or two threads could each wait for the other's.
        with global_compiler_lock, contextlib.ExitStack() as held:
            with contextlib.suppress(OSError, NotImplementedError):  # without it, both compile
                held.enter_context(FileLock(path, timeout=_LONGEST_WAIT))
            return compile_or_load(signature)

    loop.compile = compile_in_turn
    return loop


def _private_temporary_folder() -> str:
    """One that later runs find again. Numba runs what it holds, so it must be this user's alone."""
    folder = Path(tempfile.gettempdir(), f"engplvm-cache-{os.geteuid()}")
    if not os.path.lexists(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    is_private = (found.st_uid, found.st_mode) == (os.geteuid(), stat.S_IFDIR | 0o700)
    return str(folder) if is_private else tempfile.mkdtemp(prefix="engplvm-cache-")
