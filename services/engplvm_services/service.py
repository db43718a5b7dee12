"""The parts of the service, put together."""

import shutil
from pathlib import Path

from engplvm.runtime.records import Record
from engplvm_services import metrics
from engplvm_services.active_job import ActiveJob
from engplvm_services.aggregator import Aggregator
from engplvm_services.cluster import Cluster
from engplvm_services.datasets import Datasets
from engplvm_services.jobs import Jobs
from engplvm_services.observations import Observations
from engplvm_services.predictor import Predictor
from engplvm_services.settings import MEGABYTE, Settings
from engplvm_services.store.database import Store
from engplvm_workers.messages import ClusterState


class Service:
    """Owns its data folder from the moment it is made."""

    def __init__(
        self, data_dir: Path, settings: Settings, workers: int | None, ray_address: str | None
    ) -> None:
        self.settings = settings
        self.store = Store(data_dir, settings.min_free_disk_mb * MEGABYTE)
        self.predictor = Predictor()
        self._cluster = Cluster(ray_address, workers, settings.idle_seconds)
        self._aggregator = Aggregator(self.store, self._rehearse, warm_start=settings.warm_start)
        self.datasets = Datasets(self.store, self.predictor)
        self.jobs = Jobs(self.store, self._aggregator, self.datasets, settings)
        self.observations = Observations(self.store, self.jobs, self.predictor)

    def start(self) -> None:
        self._cluster.start(self._aggregator.post)
        if self.settings.warm_start:
            self.predictor.warm_up("answers:import_models")
        self._aggregator.thread.start()

    def stop(self) -> None:
        """Jobs in progress carry on at the next start."""
        self._cluster.stop()
        self._aggregator.stop()
        self.predictor.stop()
        self.store.close()

    @property
    def healthy(self) -> bool:
        """Whether jobs can be submitted. While Ray is away they wait in the queue."""
        return self._aggregator.thread.is_alive()

    def cluster_status(self) -> Record:
        state = self._cluster.state
        return vars(state or ClusterState()) | {
            "connected": state is not None,
            "address": self._cluster.address,
            "queue": self._aggregator.queue_lengths(),
        }

    def _rehearse(self, job: ActiveJob) -> None:
        if self.settings.warm_start and job.spec.kind == "ensemble":  # MCMC's can take minutes
            self.predictor.warm_up("answers:rehearse", job.files)

    def update_gauges(self) -> None:
        status = self.cluster_status()
        for name, length in status["queue"].items():
            metrics.QUEUE.labels(name).set(length)
        for name in ("nodes", "actors"):
            metrics.CLUSTER.labels(name).set(len(status[name]))
        metrics.CLUSTER.labels("cpus").set(sum(node.cpus for node in status["nodes"]))
        metrics.DISK_FREE.set(shutil.disk_usage(self.store.disk.root).free)
