"""Reading a sent table in a predictor process, under a cap that the service enforces."""

import io
from typing import IO

from engplvm import tables
from engplvm.runtime.foreman import send
from engplvm_services.predictor.caps import Cap, Uncapped
from engplvm_services.settings import read_settings

answers: IO[bytes] = io.BytesIO()  # the stream to the service, set when the process starts


def read_table(content: bytes, options: tables.ReadOptions) -> tables.Table:
    send(answers, Cap.for_file(len(content), read_settings()))
    try:
        return tables.read_table(content, options)
    finally:
        send(answers, Uncapped())
