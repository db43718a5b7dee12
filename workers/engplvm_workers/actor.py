"""The long-lived worker that runs tasks."""

import gc
import os
from dataclasses import replace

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
        """The data and the task's parcels come in a list, so that Ray fetches them when asked."""
        if job_id not in self._data:
            self._data[job_id] = ray.get(shared[0])
        parcels = {
            name: replace(parcel, content=ray.get(reference))
            for (name, parcel), reference in zip(task.parcels.items(), shared[1:], strict=True)
        }
        return tasks.execute(replace(task, parcels=parcels), self._data[job_id])

    def forget(self, job_id: str) -> None:
        self._data.pop(job_id, None)
