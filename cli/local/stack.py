"""The servers and the Procfile's processes, started and stopped in order."""

import os
import shlex
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

from honcho.environ import parse_procfile

from cli.local.child import Child
from cli.local.home import Home, is_free, write_private
from cli.local.postgres import postgres, postgres_url
from cli.local.redis import redis_server, redis_url
from core.database import Database
from core.errors import AckordError
from core.migrate import migrate
from core.settings import Settings

_DRAIN_SECONDS = 3
_KEY_SETTINGS = (Settings.token_keys, Settings.queue_keys, Settings.hash_keys)


class Stack:
    """Unlike honcho's runner, it can restart one process and leave the others be, as a production platform does."""

    def __init__(self, home: Path, port: int, *, logs: Path | None = None) -> None:
        self.home, self.port, self._logs = Home(home), port, logs
        self.url = f"http://127.0.0.1:{port}"
        self.children: dict[str, Child] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.home.claimed(), ExitStack() as exits:
            _require_free(self.port, "--port")
            self._start_servers(exits)
            settings = Settings(self.home.path)
            settings.check()
            with closing(Database(settings.database_url)) as database:
                migrate(database)

            procfile = parse_procfile(files("cli").joinpath("Procfile").read_text())
            processes = [self.process(name, command) for name, command in procfile.processes.items()]
            processes.append(self.process("worker.2", procfile.processes["worker"]))
            exits.callback(self._stop_processes)
            for process in processes:
                process.start()
            self.children["web"].wait_until_ready()
            yield

    def process(self, name: str, command: str) -> Child:
        """Adds a process, given as in the Procfile, without starting it."""
        words = [sys.executable if word == "python" else word for word in shlex.split(command)]
        child = self.children[name] = Child(
            name,
            words,
            self.home.run_folder,
            log=self._logs and self._logs / f"{name}.log",
            is_ready=self.is_ready,
            cwd=self.home.path,
            env=os.environ | {"ACKORD_HOME": str(self.home.path), "PORT": str(self.port), "ACKORD_URL": self.url},
        )
        return child

    def is_ready(self) -> bool:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/readyz", timeout=10):
                return True
        except OSError:
            return False

    def _start_servers(self, exits: ExitStack) -> None:
        home, run_folder = self.home, self.home.run_folder
        own = {"ACKORD_URL": self.url, "ACKORD_HOST": "127.0.0.1", "ACKORD_LOG_FORMAT": "text"}
        own |= {setting.name: f"dev:{home.secret(setting.name)}" for setting in _KEY_SETTINGS}
        servers = []
        if not self._is_given("DATABASE_URL"):
            port, password = home.port("postgres_port"), home.secret("postgres_password")
            own["DATABASE_URL"] = postgres_url(port, password)
            servers.append(postgres(home.path / "postgres", run_folder, port, password))
        if not self._is_given("REDIS_URL"):
            port, password = home.port("redis_port"), home.secret("redis_password")
            own["REDIS_URL"] = redis_url(port, password)
            servers.append(redis_server(run_folder, port, password))
        self._write_env(own)
        for server in [exits.enter_context(server) for server in servers]:
            self.children[server.name] = server
            server.wait_until_ready()

    def _is_given(self, name: str) -> bool:
        """A shell that loaded the env file of an earlier run holds our own URL, and that is not a server given."""
        if os.environ.get(name) in ("", self.home.state.get("own", {}).get(name)):
            os.environ.pop(name, None)
        return name in os.environ

    def _write_env(self, own: dict[str, str]) -> None:
        self.home.remember("own", self.home.state.get("own", {}) | own)
        given = {name: os.environ[name] for name in ("DATABASE_URL", "REDIS_URL") if name not in own}
        write_private(self.home.path / "env", "".join(f"{name}={value}\n" for name, value in (own | given).items()))

    def _stop_processes(self) -> None:
        processes = [child for name, child in self.children.items() if name not in ("postgres", "redis")]
        for process in processes:
            process.ask_to_stop()
        deadline = time.monotonic() + _DRAIN_SECONDS
        for process in processes:
            process.kill(after=max(0, deadline - time.monotonic()))


def _require_free(port: int, option: str) -> None:
    if not is_free(port):
        raise AckordError(f"Port {port} is in use. Stop what listens there, or choose another with {option}.")
