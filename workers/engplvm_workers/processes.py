"""Child processes that talk over a socket and leave nothing running behind them."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import IO

import psutil


class Child:
    """`python -m module`, in a session of its own. It must exit when the connection closes."""

    def __init__(self, module: str, environment: dict[str, str]) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                # -P: a file in the working folder must not shadow a library.
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                env=environment,
                stdin=subprocess.PIPE,  # see `end_with_parent`
                stdout=subprocess.DEVNULL,  # Ray repeats there what the driver logs
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._killing = threading.Lock()

    def hang_up(self) -> None:
        """Ask it to end. What it sends meanwhile can still be read."""
        with socket.socket(fileno=os.dup(self.connection.fileno())) as ours:
            ours.shutdown(socket.SHUT_WR)

    def kill(self) -> None:
        """End it and all that it started. Whoever reads the connection then sees its end."""
        with self._killing:
            if self._process.returncode is None:  # until it is waited for, its id is not reused
                kill_session(self.pid)
                self._process.communicate()


def parent_connection() -> Connection:
    """The other end of `Child.connection`."""
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    return Connection(descriptor)


def end_with_parent() -> None:
    """Have Linux end this `Child` when its parent ends, even in the midst of compiled code.

    Nothing is written to its standard input, so the only SIGIO comes when that closes.
    """
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def streams(connection: Connection) -> tuple[IO[bytes], IO[bytes]]:
    """For writing and for reading. Unlike the connection's own methods, they copy no message."""
    descriptor = connection.fileno()
    return os.fdopen(descriptor, "wb", closefd=False), os.fdopen(descriptor, "rb", closefd=False)


def kill_session(leader: int) -> None:
    """Kill every other process in a session. Orphans keep their session, so none escapes."""
    for pid in psutil.pids():
        with suppress(ProcessLookupError, PermissionError):
            if pid != os.getpid() and os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)
