"""The loop of a predictor process."""

import logging
import pickle
import pkgutil
from contextlib import suppress
from typing import Any

from engplvm.errors import InputError
from engplvm.runtime.foreman import send
from engplvm_services.errors import Damaged
from engplvm_services.predictor import reading
from engplvm_workers.logs import configure_logging
from engplvm_workers.processes import end_with_parent, parent_connection, streams

logger = logging.getLogger("engplvm_services.predictor")


def main() -> None:
    configure_logging()
    end_with_parent()
    connection = parent_connection()
    answers, requests = streams(connection)
    reading.answers = answers
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            send(answers, _answer(*pickle.load(requests)))


def _answer(function: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return pkgutil.resolve_name(f"{__package__}.{function}")(*arguments)
    except InputError as error:
        return InputError(str(error))
    except (Damaged, FileNotFoundError) as error:
        return error
    except Exception as error:
        logger.exception("A request broke", extra={"function": function})
        return RuntimeError(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
