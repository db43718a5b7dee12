"""When a job should end, told only once the estimate has stopped moving."""

from collections import deque

_LEAST_TASKS = 10
_LEAST_SHARE_DONE = 1 / 3
_AGREEMENT = 1.15  # the largest ratio between recent estimates of the whole duration
_RECENT_SHARE = 1 / 3  # of the time that the job has run


class EndEstimate:
    """A job's first tasks are its shortest, so its early pace promises too much."""

    def __init__(self) -> None:
        self._durations: deque[tuple[float, float]] = deque()  # (elapsed, estimated duration)

    def seconds_left(self, elapsed: float, computed: int, tasks_left: int) -> float | None:
        """Call it after each task. `elapsed` is the time that the `computed` tasks have taken."""
        duration = elapsed * (computed + tasks_left) / computed
        if not self._durations or elapsed > 1.01 * self._durations[-1][0]:
            self._durations.append((elapsed, duration))
        while len(self._durations) > 1 and self._durations[1][0] < (1 - _RECENT_SHARE) * elapsed:
            self._durations.popleft()
        recent = [duration, *(earlier for _, earlier in self._durations)]
        far_enough = computed >= max(_LEAST_TASKS, _LEAST_SHARE_DONE * (computed + tasks_left))
        if far_enough and max(recent) <= _AGREEMENT * min(recent):
            return duration - elapsed
        return None
