"""The wheel works away from the checkout. Its dependencies are borrowed, not installed again."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.service.harness import QUICK_ENSEMBLE, Service

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder of commands of a new environment."""
    home = tmp_path_factory.mktemp("installed")
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    [wheel] = home.glob("*.whl")
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-index",
        "--no-deps",
    ]
    subprocess.run([*install, wheel], check=True)
    # A folder named in a .pth file is not searched for more of them, so the checkout stays hidden.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    path = subprocess.check_output([python, "-c", "import sys; print(sys.path)"], text=True)
    assert repr(str(CHECKOUT)) not in path
    return home / "bin"


def test_the_demo_runs_without_noise(installed, tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(QUICK_ENSEMBLE))
    command = [
        installed / "engplvm",
        "demo",
        "--spec",
        "spec.json",
        "--workers",
        "2",
        "--out",
        "out",
    ]
    demo = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (demo.returncode, demo.stderr) == (0, "")
    assert int(re.search(r"(\d+) of the 36 held-out", demo.stdout)[1]) >= 30
    assert (tmp_path / "out/report.html").exists()


def test_the_page_is_served(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = [installed / "engplvm", "serve", "--data-dir", tmp_path / "data", "--port", 0]
    with Service(tmp_path, "--workers", 1, command=command) as service:
        page = service.http.get("/").raise_for_status().text
        assets = re.findall(r'(?:src|href)="([^"#:]+\.(?:js|css))', page)
        assert assets
        for asset in assets:
            service.http.get(asset).raise_for_status()
