"""The long-lived worker that runs tasks."""

import os

import ray

from engplvm.data import TrainingData
from engplvm.gplvm.preload import import_members
from engplvm.runtime import records, tasks

_KEPT_TABLES = 3


class Worker:
    def __init__(self) -> None:
        self._data: dict[str, TrainingData] = {}  # by job, least recently used first

    def prepare(self, warm: bool) -> tuple[str, int]:
        """Returns its node's id and its process id."""
        if warm:
            import_members()
        return ray.get_runtime_context().get_node_id(), os.getpid()

    def run(
        self, job_id: str, shared: list[ray.ObjectRef], task: tasks.Task
    ) -> bytes | tasks.Failure:
        """The data's reference comes in a list, so that Ray fetches it only when asked to."""
        data = self._data.pop(job_id, None) or records.read(ray.get(shared[0]), TrainingData)
        self._data[job_id] = data
        if len(self._data) > _KEPT_TABLES:
            del self._data[next(iter(self._data))]
        return tasks.execute(task, data)
