"""Commands that look after a service's data folder."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from engplvm.credentials import default_data_dir
from engplvm_api.cli import options


def check(
    data_dir: options.DataDir = None,
    restore: Annotated[
        bool,
        Option("--restore", help="Bring back what the database has lost. Stop the service first."),
    ] = False,
) -> None:
    """Compare all that a service has stored with its checksums."""
    root = data_dir or default_data_dir()
    if restore:
        from engplvm_services.store.recovery import restore_set_aside

        for sentence in restore_set_aside(root):
            print(sentence)
    _report(root)


def backup(
    copy: Annotated[Path, Argument(metavar="FOLDER", help="A new or empty folder.")],
    data_dir: options.DataDir = None,
) -> None:
    """Copy a service's data folder, even while it runs, and check the copy."""
    from engplvm_services.store.recovery import back_up

    back_up(data_dir or default_data_dir(), copy)
    _report(copy)


def _report(root: Path) -> None:
    """Exits with 1 if anything is damaged."""
    from engplvm_services.store.checking import check_store

    findings = check_store(root)
    for damage in findings.damage:
        print(f"Damaged: {damage.path} ({damage.cause})")
    for path in findings.unknown:
        print(f"Not in the database: {path}")
    print(f"Checked {findings.checked:,} files and rows in {root}: {len(findings.damage)} damaged.")
    if findings.unknown:
        print("To bring back what the database lacks, stop the service and add --restore.")
    if findings.damage:
        print("Copy damaged files back from a backup, or delete their jobs and datasets.")
        raise Exit(1)
