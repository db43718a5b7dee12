import sys

import pytest

from engplvm_api.cli import main


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs `engplvm` in an empty folder. Gives its exit code, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["engplvm", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run
