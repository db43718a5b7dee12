"""Commands for a running service."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from engplvm.errors import InputError
from engplvm_api.cli import options
from engplvm_api.cli.folder import OutputFolder

if TYPE_CHECKING:
    from engplvm.client import Client

JobId = Annotated[str, Argument(metavar="JOB", help="The id that `submit` printed.")]
Wait = Annotated[bool, Option("--wait", help="Wait until the job has finished.")]

_JOBS_LISTED = 20


@options.with_job_flags
def submit(
    flags: options.JobFlags,
    table: options.TablePath,
    name: Annotated[str | None, Option(help="What to call the job.")] = None,
    read: options.Read = None,
    wait: Wait = False,
    url: options.Url = None,
    data_dir: options.DataDir = None,
) -> None:
    """Upload a table, start a job, and print the job's id."""
    from engplvm_api.cli import display

    fields = flags.fields() | ({"name": name} if name else {})
    client = _client(url, data_dir)
    dataset = client.upload(table, **options.read_fields(read))
    try:
        job = client.submit(dataset, **fields)
    except InputError:
        client.delete_dataset(dataset)
        raise
    print(job.id, flush=True)
    display.say(f"Read {dataset.rows:,} rows.", *dataset.notes, stderr=True)
    if wait:
        job.wait()


def status(
    job: Annotated[
        str | None, Argument(metavar="[JOB]", help="Omitted: list the newest jobs.")
    ] = None,
    as_json: options.AsJson = False,
    url: options.Url = None,
    data_dir: options.DataDir = None,
) -> None:
    """Show a job's state and progress."""
    from engplvm_api.cli import display

    client = _client(url, data_dir)
    if job is None:
        newest = client.jobs(_JOBS_LISTED)
        fields = ["id", "name", "state", "kind", "dataset_name"]
        if as_json:
            print(newest.to_json(orient="records", indent=2))
        else:
            rows = newest.reindex(columns=fields).fillna("").to_numpy()
            display.show_table(["job", "name", "state", "kind", "table"], rows)
        return
    state = client.job(job).status()
    if as_json:
        print(json.dumps(state, indent=2))
        return
    left = f", about {state['seconds_left']:.0f} s left" if state["seconds_left"] else ""
    display.say("{state}: {progress[done]} of {progress[total]} tasks".format(**state) + left)
    if state["error"]:
        display.say(state["error"], style="red")
    if state["provisional"]:
        display.say(display.provisional_dim(state["provisional"]))
        display.show_posterior(state["provisional"])


def result(
    job: JobId,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write the files that `run` writes.")
    ] = None,
    wait: Wait = False,
    as_json: options.AsJson = False,
    overwrite: options.Overwrite = False,
    url: options.Url = None,
    data_dir: options.DataDir = None,
) -> None:
    """Show a finished job's result."""
    from engplvm_api.cli import display

    handle = _client(url, data_dir).job(job)
    kind = handle.status()["kind"]
    folder = OutputFolder(out, overwrite=overwrite) if out else None
    answer = (handle.wait() if wait else handle).result()
    if as_json:
        print(json.dumps(answer, indent=2))
    else:
        display.show_reading(answer["layout"])
        display.show_result(answer)
    if folder:
        folder.write_result(answer)
        files = ["embedding.csv", "rows.csv"] if kind == "ensemble" else ["draws.nc"]
        for name in ["model.engplvm", *files, "report.html"]:
            folder.write(name, handle.download(Path(name).stem))
        display.say("", str(folder), stderr=as_json)


def cancel(job: JobId, url: options.Url = None, data_dir: options.DataDir = None) -> None:
    """Stop a job."""
    print(_client(url, data_dir).job(job).cancel()["state"])


def _client(url: str | None, data_dir: Path | None) -> "Client":
    from engplvm.client import Client

    return Client(url, data_dir=data_dir)
