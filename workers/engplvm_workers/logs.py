"""Logs for every process of the service: JSON lines, or plain lines on a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime

_STANDARD_FIELDS = {
    *vars(logging.makeLogRecord({})),
    "message",
    "color_message",
    "_ray_timestamp_ns",
}


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        when = datetime.fromtimestamp(record.created, UTC)
        if sys.stderr.isatty():
            details = "".join(f" {key}={value!r}" for key, value in fields.items())
            return f"{when.astimezone():%X} {record.getMessage()}{details}"
        entry = {"time": when.isoformat(), "level": record.levelname.lower()}
        return json.dumps(entry | {"message": record.getMessage()} | fields, default=str)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("engplvm_api", "engplvm_services", "engplvm_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
