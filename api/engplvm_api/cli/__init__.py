"""The `engplvm` command. Commands import what they need as they run, to keep `--help` quick."""

import atexit
import gc
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from engplvm.errors import InputError
from engplvm_api.cli import local, new_rows, remote, upkeep

app = typer.Typer(
    help="How many dimensions a table has, its embedding, and classes for new rows.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: list[Callable[..., None]] = [
    *(local.demo, local.run, local.columns, new_rows.predict, new_rows.complete, local.serve),
    *(remote.submit, remote.status, remote.result, remote.cancel),
    *(upkeep.check, upkeep.backup),
]
for command in _COMMANDS:
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(metadata.version("engplvm"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exits with 2 for input that cannot be used, and with 1 for any other failure."""
    # A short command would spend a fifth of its time walking the objects that it has imported.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="engplvm")
    except Exception as error:
        from engplvm.client import ServiceError
        from engplvm.runtime.search import SearchFailed
        from engplvm_api.cli.display import show_error

        if not isinstance(error, InputError | OSError | ServiceError | SearchFailed):
            raise
        show_error(error)
        sys.exit(2 if isinstance(error, InputError) else 1)
