"""The benchmarks' download of a table, from a publisher on loopback."""

import functools
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from benchmarks import public_tables
from benchmarks.public_tables import SOURCES, MissingTable, available, table_path
from benchmarks.support import load_table

PUBLISHED = b"1000,5,1,1,1,2,?,3,1,1,2\n1001,5,4,4,5,7,10,3,2,1,4\n"


@pytest.fixture(autouse=True)
def converted(tmp_path, monkeypatch):
    monkeypatch.setattr(public_tables, "CONVERTED", tmp_path / "converted")


def test_a_table_is_fetched_once_and_only_if_its_checksum_is_right(tmp_path, monkeypatch):
    (tmp_path / "table.data").write_bytes(PUBLISHED)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = SOURCES["wisconsin"]._replace(
            url=f"http://127.0.0.1:{server.server_port}/table.data"
        )
        monkeypatch.setitem(SOURCES, "wisconsin", source)
        with pytest.raises(MissingTable, match="checksum"):
            load_table(tmp_path, "wisconsin")
        monkeypatch.setitem(SOURCES, "wisconsin", source._replace(url=f"{source.url}.gone"))
        with pytest.raises(MissingTable, match=r"(?s)404.*save it as .*table\.data\.gone"):
            load_table(tmp_path, "wisconsin")
        assert not (tmp_path / "data").exists()
        right = source._replace(sha256=hashlib.sha256(PUBLISHED).hexdigest())
        monkeypatch.setitem(SOURCES, "wisconsin", right)
        assert available(tmp_path, ["wisconsin", "unheard_of"]) == ["wisconsin"]
        server.shutdown()
    values, labels = load_table(tmp_path, "wisconsin")
    assert values.shape == (2, 9) and np.isnan(values[0, 5]) and labels.tolist() == ["2", "4"]
    (tmp_path / "data" / "table.data").write_bytes(PUBLISHED[:-1])
    with pytest.raises(MissingTable, match="checksum"):
        load_table(tmp_path, "wisconsin")


def test_a_local_table_is_found_by_its_whole_name(tmp_path):
    (below := tmp_path / "data" / "below").mkdir(parents=True)
    (below / "usps.zip").touch()
    with pytest.raises(MissingTable, match=r"Put usps\.npz in"):
        table_path(tmp_path, "usps")
    (below / "usps.npz").touch()
    assert table_path(tmp_path, "usps") == below / "usps.npz"
