"""When to replace actors that die before they have done any work, and when to give up."""

import time

_LONGEST_PAUSE_SECONDS = 15
_HOPELESS_ROUNDS = 5


class Restarts:
    """Actors that are started together make one round, however many they are."""

    def __init__(self) -> None:
        self._failed_rounds = 0
        self._last_failure = self._resume_at = 0.0

    @property
    def paused(self) -> bool:
        return time.monotonic() < self._resume_at

    @property
    def hopeless(self) -> bool:
        return self._failed_rounds >= _HOPELESS_ROUNDS

    def fail(self, started_at: float) -> None:
        if started_at > self._last_failure:
            self._last_failure = time.monotonic()
            pause = min(2 ** min(self._failed_rounds, 10) - 1, _LONGEST_PAUSE_SECONDS)
            self._resume_at = self._last_failure + pause
            self._failed_rounds += 1

    def reset(self) -> None:
        self._failed_rounds, self._resume_at = 0, 0.0
