"""A foreman and its workers, seen from the process that runs the search."""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from engplvm.runtime.foreman import FORKS, READY, Report, Shift, send
from engplvm.runtime.tasks import Task

LOST = "lost"

_IDLE_SECONDS = 300
_PARTING_SECONDS = 2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

Events = queue.SimpleQueue[Report | str]  # a text is `READY` or `LOST`


class Crew:
    """One without TensorFlow starts at once, and hands back the tasks that need it."""

    def __init__(
        self, orders: IO[bytes], reports: IO[bytes], process: subprocess.Popen[bytes] | None
    ) -> None:
        self.ready = False  # it has done its imports
        self.twin: Crew | None = None  # one without TensorFlow, until a search takes it
        self._orders, self._reports = orders, reports
        self._process = process  # None for a twin, which is its foreman's child
        self._events = Events()
        self._shift: Shift | None = None  # until it is sent, with the first task
        self._working = False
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
        if self.twin:
            self.twin.dismiss()
        if self.alive:
            with suppress(OSError):
                self._orders.close()
            self._listener.join(_PARTING_SECONDS if self.ready else 0)
            if self._process:
                self._process.kill()
                self._process.wait()

    def _order(self, message: Shift | Task | None) -> None:
        with suppress(OSError):  # it has died, and `LOST` is on its way
            send(self._orders, message)

    def _listen(self) -> None:
        with self._reports, suppress(EOFError, OSError, pickle.UnpicklingError):
            while message := pickle.load(self._reports):
                self.ready |= message == READY
                self._events.put(message)
        if self._process:
            self._process.wait()
        self._events.put(LOST)


def hire(*, tensorflow: bool) -> Crew:
    twin, twin_pipes = None, []
    if tensorflow and FORKS:
        (its_orders, orders), (reports, its_reports) = os.pipe(), os.pipe()
        twin = Crew(os.fdopen(orders, "wb"), os.fdopen(reports, "rb"), None)
        twin_pipes = [its_orders, its_reports]
    # Not through `multiprocessing`, whose children would run the user's script again.
    code = f"from engplvm.runtime.foreman import main; main({twin_pipes}, tensorflow={tensorflow})"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", code],
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=twin_pipes,
        start_new_session=True,  # Ctrl-C is for the search alone
    )
    for pipe in twin_pipes:
        os.close(pipe)
    assert process.stdin and process.stdout
    crew = Crew(process.stdin, process.stdout, process)
    crew.twin = twin
    return crew


_spare: dict[Crew, threading.Timer] = {}  # all with TensorFlow


def start_import() -> None:
    """Begin TensorFlow's import now, for a search that will soon run on several workers."""
    keep_spare(take_spare() or hire(tensorflow=True))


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
