"""What Prometheus scrapes."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Histogram(
    "engplvm_request_seconds", "Time to answer a request", ["method", "route", "status"]
)
JOBS_ENDED = Counter("engplvm_jobs_ended", "Jobs that have ended", ["state"])
TASKS = Counter("engplvm_tasks", "Tasks, by what became of them", ["outcome"])
TASK_SECONDS = Histogram(
    "engplvm_task_seconds",
    "Time from a task's dispatch to its result",
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
)
AGGREGATOR_SECONDS = Counter("engplvm_aggregator_cpu_seconds", "CPU time of the aggregator")
DRIVER_RESTARTS = Counter("engplvm_driver_restarts", "Times that the Ray driver was restarted")
QUEUE = Gauge("engplvm_queue", "Jobs and tasks that have not ended", ["of"])
CLUSTER = Gauge("engplvm_cluster", "The size of the Ray cluster; 0 while it is away", ["of"])
DISK_FREE = Gauge("engplvm_disk_free_bytes", "Free space in the data folder")
