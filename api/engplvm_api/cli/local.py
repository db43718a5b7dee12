"""Commands that need no running service."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from engplvm_api.cli import options
from engplvm_api.cli.folder import OutputFolder


def demo(
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write the results and the report here.")
    ] = None,
    spec: options.SpecFile = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the main job on a real table of wines."""
    fields = options.JobFlags(spec).fields()
    _start_workers(fields, workers)
    from engplvm_api.cli import analysis

    folder = OutputFolder(out, overwrite=overwrite, inputs=[spec]) if out else None
    analysis.run_demo(fields, folder, workers)


@options.with_job_flags
def run(
    flags: options.JobFlags,
    table: options.TablePath,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the results are written.")],
    predict: Annotated[
        Path | None, Option(metavar="TABLE", help="New rows to classify, embed and fill.")
    ] = None,
    read: options.Read = None,
    read_predict: Annotated[
        list[str] | None, Option(metavar="OPTION=VALUE", help="As --read, for the --predict table.")
    ] = None,
    fills: options.Fills = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Analyse a table on this machine, with no service, and save the model."""
    fields = flags.fields()
    _start_workers(fields, workers)
    from engplvm_api.cli import analysis, files

    with files.blaming(table, "--read"):
        training = files.read_file(table, read)
    job = analysis.Analysis(training, fields, table.name, fills)
    if predict:
        with files.blaming(predict, "--read-predict"):
            job.also_predict(files.read_file(predict, read_predict))
    job.run(OutputFolder(out, overwrite=overwrite, inputs=[table, predict, flags.spec]), workers)


@options.with_job_flags
def columns(
    flags: options.JobFlags,
    table: options.TablePath,
    read: options.Read = None,
    as_json: options.AsJson = False,
) -> None:
    """Show how a table is read, without training."""
    from engplvm.specs import parse_spec
    from engplvm.tables import describe
    from engplvm_api.cli import display, files

    with files.blaming(table, "--read"):
        loaded = files.read_file(table, read)
    description = describe(loaded, parse_spec(flags.fields()))
    if as_json:
        print(json.dumps(description, indent=2))
    else:
        display.show_columns(description)


def serve(
    host: Annotated[
        str, Option(envvar="ENGPLVM_LISTEN_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, envvar="ENGPLVM_LISTEN_PORT", help="0 picks a free one.")
    ] = 8000,
    data_dir: options.DataDir = None,
    workers: options.Workers = None,
    ray_address: Annotated[
        str | None, Option(metavar="ADDRESS", help="Join this Ray cluster. Default: start one.")
    ] = None,
) -> None:
    """Start the service: the REST API and the web page."""
    from engplvm_api import serve as service

    service.serve(host, port, data_dir, workers, ray_address)


def _start_workers(fields: dict[str, Any], workers: int | None) -> None:
    """They import TensorFlow while this process imports the rest and reads the table."""
    from engplvm.runtime.crews import start_import

    if workers != 1 and fields.get("kind", "ensemble") == "ensemble":
        start_import()
