import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from engplvm.errors import InputError
from engplvm_services.errors import NotFound, StorageFailed
from engplvm_services.store.database import Store
from engplvm_services.store.files import read_sealed
from engplvm_services.store.schema import FORMAT_VERSION, metadata

DESCRIPTION = {"rows": 1, "columns": []}


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [folder, *folder.rglob("*")]
    }


def test_a_store_from_a_newer_version_is_refused_untouched(tmp_path):
    Store(tmp_path).close()
    (tmp_path / "format").write_text(f"{FORMAT_VERSION + 1}\n")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="Upgrade engplvm"):
        Store(tmp_path)
    assert snapshot(tmp_path) == before


def test_the_migrations_build_the_schema(tmp_path):
    Store(tmp_path).close()
    with create_engine(f"sqlite:///{tmp_path}/engplvm.sqlite").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_opening_removes_only_what_is_half_written(tmp_path):
    store = Store(tmp_path)
    store.add_dataset(None, b"table", DESCRIPTION)
    store.close()
    folder = tmp_path / "datasets"
    (folder / "my notes.txt").touch()
    kept = set(folder.iterdir())
    (folder / f"{'0' * 20}.partial").touch()
    Store(tmp_path).close()
    assert set(folder.iterdir()) == kept


def test_a_store_without_its_database_keeps_its_files(tmp_path):
    store = Store(tmp_path)
    table = store.table_file(store.add_dataset(None, b"table", DESCRIPTION))
    store.close()
    (tmp_path / "engplvm.sqlite").unlink()
    with pytest.raises(InputError, match="backup"):
        Store(tmp_path)
    assert table.read_bytes() == b"table"


def test_a_task_result_cut_short_by_a_power_cut_counts_as_missing(tmp_path):
    store = Store(tmp_path)
    path = tmp_path / "tasks" / "key"
    store.disk.write_sealed(path, b"result", durable=False)
    assert read_sealed(path) == b"result"
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert read_sealed(path) is None
    store.close()


def test_a_folder_that_cannot_be_made_is_a_storage_failure(tmp_path):
    store = Store(tmp_path)
    for folder in ("datasets", "jobs"):
        (tmp_path / folder).touch()
    with pytest.raises(StorageFailed):
        store.add_dataset(None, b"table", DESCRIPTION)
    with pytest.raises(StorageFailed):
        store.add_job(b"data", b"rows")
    store.close()


def test_an_id_that_cannot_be_encoded_is_not_found(tmp_path):
    store = Store(tmp_path)
    for find in (store.dataset, store.job):
        with pytest.raises(NotFound):
            find("\ud800")
    store.close()


def test_a_nearly_full_disk_refuses_uploads_and_still_deletes(tmp_path):
    store = Store(tmp_path)
    dataset = store.add_dataset(None, b"table", DESCRIPTION)
    store.close()
    store = Store(tmp_path, min_free_bytes=1e30)
    with pytest.raises(StorageFailed, match="Free some space"):
        store.add_dataset(None, b"table", DESCRIPTION)
    store.delete_dataset(dataset)
    with pytest.raises(NotFound):
        store.dataset(dataset)
    assert not list((tmp_path / "datasets").iterdir())
    store.close()
