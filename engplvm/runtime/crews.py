"""A foreman and its workers, seen from the process that runs the search."""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress

from engplvm.runtime.foreman import READY, Report, Shift, send
from engplvm.runtime.tasks import Task

LOST = "lost"

_IDLE_SECONDS = 300
_PARTING_SECONDS = 2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

Events = queue.SimpleQueue[Report | str]  # a text is `READY` or `LOST`


class Crew:
    """One without TensorFlow starts at once, and hands back the tasks that need it."""

    def __init__(self, *, tensorflow: bool) -> None:
        self.ready = False  # it has done its imports
        self._events = Events()
        self._shift: Shift | None = None  # until it is sent, with the first task
        self._working = False
        # Not through `multiprocessing`, whose children would run the user's script again.
        code = f"from engplvm.runtime.foreman import main; main(tensorflow={tensorflow})"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the search alone
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def alive(self) -> bool:
        """Never true in a fork of the process that started it."""
        return self._listener.is_alive()

    def begin(self, shift: Shift, events: Events) -> None:
        self._shift, self._events = shift, events

    def run(self, task: Task) -> None:
        if self._shift:
            self._order(self._shift)
            self._shift, self._working = None, True
        self._order(task)

    def finish(self) -> None:
        """End the workers, which must have reported every task."""
        if self._working:
            self._order(None)
        self._shift, self._working, self._events = None, False, Events()

    def dismiss(self) -> None:
        self._events = Events()
        if self.alive and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()
            self._listener.join(_PARTING_SECONDS if self.ready else 0)
            self._process.kill()
            self._process.wait()

    def _order(self, message: Shift | Task | None) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has died, and `LOST` is on its way
            send(self._process.stdin, message)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as reports, suppress(EOFError, OSError, pickle.UnpicklingError):
            while message := pickle.load(reports):
                self.ready |= message == READY
                self._events.put(message)
        self._process.wait()
        self._events.put(LOST)


_spare: dict[Crew, threading.Timer] = {}  # all with TensorFlow


def start_import() -> None:
    """Begin TensorFlow's import now, for a search that will soon run on several workers."""
    keep_spare(take_spare() or Crew(tensorflow=True))


def keep_spare(crew: Crew) -> None:
    """For a while, so that the next fit need not import again."""
    _spare[crew] = dismissal = threading.Timer(_IDLE_SECONDS, _dismiss_spare, [crew])
    dismissal.daemon = True
    dismissal.start()


def take_spare() -> Crew | None:
    with suppress(KeyError):
        while True:
            crew, dismissal = _spare.popitem()
            dismissal.cancel()
            if crew.alive:
                return crew
    return None


def _dismiss_spare(crew: Crew) -> None:
    if _spare.pop(crew, None):
        crew.dismiss()


@atexit.register
def _dismiss_all() -> None:
    while crew := take_spare():
        crew.dismiss()
