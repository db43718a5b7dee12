"""The long-lived worker that runs tasks."""

import gc
import os

import ray

from engplvm.data import TrainingData
from engplvm.gplvm import preload
from engplvm.runtime import tasks


class Worker:
    def __init__(self) -> None:
        gc.set_threshold(50_000)  # its first tasks import much, and leave little to free
        preload.import_members_when_needed()
        self._data: dict[str, TrainingData] = {}  # by job; its arrays lie in the node's memory

    def prepare(self, warm: bool) -> tuple[str, int]:
        """Returns its node's id and its process id."""
        if warm:
            preload.import_tasks()
            preload.import_members()
        return ray.get_runtime_context().get_node_id(), os.getpid()

    def run(
        self, job_id: str, shared: list[ray.ObjectRef], task: tasks.Task
    ) -> bytes | tasks.Failure:
        """The data's reference comes in a list, so that Ray fetches it only when asked to."""
        if job_id not in self._data:
            self._data[job_id] = ray.get(shared[0])
        return tasks.execute(task, self._data[job_id])

    def forget(self, job_id: str) -> None:
        self._data.pop(job_id, None)
