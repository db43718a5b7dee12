"""The loop of a predictor process."""

import logging
import pkgutil
from contextlib import suppress
from typing import Any

from engplvm.errors import InputError
from engplvm_workers.logs import configure_logging
from engplvm_workers.processes import parent_connection

logger = logging.getLogger("engplvm_services.predictor")


def main() -> None:
    configure_logging()
    connection = parent_connection()
    with suppress(EOFError, OSError):
        while True:
            connection.send(_answer(*connection.recv()))


def _answer(function: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return pkgutil.resolve_name(f"{__package__}.{function}")(*arguments)
    except InputError as error:
        return InputError(str(error))
    except FileNotFoundError as error:
        return error
    except Exception as error:
        logger.exception("A request broke", extra={"function": function})
        return RuntimeError(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
