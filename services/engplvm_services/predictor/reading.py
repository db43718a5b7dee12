"""Reading a sent table in a predictor process, under a cap that the service enforces."""

from collections.abc import Callable

from engplvm import tables
from engplvm_services.predictor.caps import Cap, Uncapped
from engplvm_services.settings import read_settings

tell_service: Callable[[object], None] = lambda message: None  # set when the process starts


def read_table(content: bytes, options: tables.ReadOptions) -> tables.Table:
    tell_service(Cap.for_file(len(content), read_settings()))
    try:
        return tables.read_table(content, options)
    finally:
        tell_service(Uncapped())
