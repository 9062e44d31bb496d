"""The packages, installed as their users install them."""

import json
import re
import subprocess
import sys

import pytest

from cli.local.home import free_port
from tests.support.deployment import ROOT
from tests.support.dev import ackord_dev


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def installed(folder, requirement):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--constraint", ROOT / "constraints.txt", requirement)
    return folder / "venv/bin"


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("ackord_server-*.whl"))


@pytest.mark.parametrize("source", [wheel, lambda folder: f"git+file://{ROOT}"], ids=["wheel", "git"])
def test_the_server_installs_and_stores_an_event_from_an_empty_folder(tmp_path, source):
    programs, folder = installed(tmp_path, source(tmp_path)), tmp_path / "empty"
    folder.mkdir()
    with ackord_dev(folder, "--port", free_port(), "--mqtt-port", free_port(), command=programs / "ackord") as dev:
        request = re.search(r"^curl .*?'$", dev.output(), re.MULTILINE | re.DOTALL)[0]
        assert json.loads(run("sh", "-c", request))["accepted"][0]["duplicate"] is False
        link = re.search(r"http\S+sign-in\S+", dev.output())[0]
        assert "Overview" in run("curl", "--fail", "--location", "--cookie", "", link)
        assert len(run(programs / "ackord", "export", "events", cwd=folder).splitlines()) == 1


def test_the_sdk_installs_alone_typed_and_with_no_server_dependency(tmp_path):
    programs = installed(tmp_path, ROOT / "sdk")
    packages = {package["name"].lower() for package in json.loads(run(programs / "pip", "list", "--format", "json"))}
    assert packages - {"pip", "setuptools"} == {"ackord", "cryptography", "cffi", "pycparser", "urllib3"}
    (tmp_path / "app.py").write_text(
        """from ackord.events import LevelStarted
from ackord.game import FileKeyStore, Result, Tracker
from ackord.mobile import Client

tracker = Tracker("http://127.0.0.1:1", "g", "t", player_id="p", queue="q", key_store=FileKeyStore("k"))
assert tracker.track(LevelStarted(level_id=1, difficulty="easy")) is Result.OK
"""
    )
    run(programs / "python", "app.py", cwd=tmp_path)
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", programs / "python", "app.py", cwd=tmp_path)
    run(programs / "pip", "install", "--constraint", ROOT / "constraints.txt", f"{ROOT / 'sdk'}[drone]")
    run(programs / "python", "-c", "from ackord.drone import Adapter", cwd=tmp_path)
