"""The servers and the Procfile's processes, started and stopped in order."""

import os
import shlex
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from honcho.environ import parse_procfile

from cli.local.child import Child
from cli.local.home import Home, is_free
from cli.local.mosquitto import mosquitto
from cli.local.postgres import postgres, postgres_url
from cli.local.redis import redis_server, redis_url
from core.drone.certificates import Authority
from core.errors import AckordError
from core.files import write_private
from core.migrate import migrate
from core.services import Services
from core.settings import Settings

_DRAIN_SECONDS = 3
_BRIDGE_SECONDS = 20
_KEY_SETTINGS = (Settings.token_keys, Settings.queue_keys, Settings.hash_keys)


class Formation(NamedTuple):
    web: int
    workers: int


def formation_for(cores: int) -> Formation:
    """PostgreSQL needs a third of the machine. Beyond eight cores, more processes only take a laptop's memory."""
    cores = min(max(cores, 2), 8)
    return Formation(web=(cores + 2) // 3, workers=cores // 2 + 1)


class Stack:
    """Unlike honcho's runner, it can restart one process and leave the others be, as a production platform does."""

    def __init__(self, home: Path, port: int, mqtt_port: int, *, logs: Path | None = None, cores: int = 0) -> None:
        self.formation = formation_for(cores or _usable_cores())
        self.home, self.port, self.mqtt_port, self._logs = Home(home), port, mqtt_port, logs
        self.url = f"http://127.0.0.1:{port}"
        self.children: dict[str, Child] = {}
        self._server_names: set[str] = set()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.servers():
            commands = procfile()
            commands |= {f"worker.{number}": commands["worker"] for number in range(2, self.formation.workers + 1)}
            self.start([self.process(name, command) for name, command in commands.items()])
            yield

    @contextmanager
    def servers(self) -> Iterator[None]:
        """The servers alone. Processes that are added meanwhile are stopped before them."""
        with self.home.claimed(), ExitStack() as exits:
            self._start_servers(exits)
            exits.callback(self._stop_processes)
            yield

    def start(self, processes: list[Child]) -> None:
        for process in processes:
            process.start()
        self.children["web"].wait_until_ready()
        # Frames that are published before the bridge has ever subscribed go nowhere.
        deadline = time.monotonic() + _BRIDGE_SECONDS
        while not self.services.broker.live_workers("bridge") and time.monotonic() < deadline:
            time.sleep(0.05)
        if failed := [process.name for process in processes if not process.running]:
            raise AckordError(f"{', '.join(failed)} did not start.")

    def process(self, name: str, command: str, **environment: str) -> Child:
        """Adds a process, given as in the Procfile, without starting it."""
        words = [sys.executable if word == "python" else word for word in shlex.split(command)]
        own = {"ACKORD_HOME": str(self.home.path), "PORT": str(self.port), "ACKORD_URL": self.url}
        child = self.children[name] = Child(
            name,
            words,
            self.home.run_folder,
            log=self._logs and self._logs / f"{name}.log",
            is_ready=self.is_ready,
            cwd=self.home.path,
            env=os.environ | own | environment,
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
        own = self._own_settings()
        self._write_env(own)
        if "DATABASE_URL" in own:
            folder = home.path / "postgres"
            self._serve(exits, postgres(folder, run_folder, home.state["postgres_port"], home.secret("postgres")))
        if "REDIS_URL" in own:
            self._serve(exits, redis_server(run_folder, home.state["redis_port"], home.secret("redis")))
        self.services = exits.enter_context(closing(Services(Settings(home.path))))
        database, settings = self.services.database, self.services.settings
        migrate(database)
        if "ACKORD_MQTT_URL" in own:
            authority = Authority.parse(settings.authority)
            self._serve(exits, mosquitto(home.path / "mosquitto", run_folder, self.mqtt_port, database, authority))
        settings.check()

    def _own_settings(self) -> dict[str, str]:
        home = self.home
        _require_free(self.port, "--port")
        own = {"ACKORD_URL": self.url, "ACKORD_HOST": "127.0.0.1", "ACKORD_LOG_FORMAT": "text"}
        own[Settings.web_processes.name] = str(self.formation.web)
        own |= {setting.name: f"dev:{home.secret(setting.name)}" for setting in _KEY_SETTINGS}
        if not self._is_given("DATABASE_URL"):
            own["DATABASE_URL"] = postgres_url(home.port("postgres_port"), home.secret("postgres"))
        if not self._is_given("REDIS_URL"):
            own["REDIS_URL"] = redis_url(home.port("redis_port"), home.secret("redis"))
        if not self._is_given("ACKORD_MQTT_URL"):
            _require_free(self.mqtt_port, "--mqtt-port")
            own["ACKORD_MQTT_URL"] = f"mqtts://127.0.0.1:{self.mqtt_port}"
            own["ACKORD_MQTT_CREDENTIALS_FILE"] = str(home.path / "mosquitto" / "bridge.pem")
        if not os.environ.get("ACKORD_CA"):
            own["ACKORD_CA_FILE"] = str(file := home.path / "authority.pem")
            if not file.exists():
                authority = Authority.create()
                write_private(file, authority.key_pem + authority.certificate_pem)
        return own

    def _serve(self, exits: ExitStack, server: AbstractContextManager[Child]) -> None:
        child = exits.enter_context(server)
        self.children[child.name] = child
        self._server_names.add(child.name)
        child.wait_until_ready()

    def _is_given(self, name: str) -> bool:
        """A shell that loaded the env file of an earlier run holds our own URL, and that is not a server given."""
        if os.environ.get(name) in ("", self.home.state.get("own", {}).get(name)):
            os.environ.pop(name, None)
        return name in os.environ

    def _write_env(self, own: dict[str, str]) -> None:
        self.home.remember("own", self.home.state.get("own", {}) | own)
        given = {name: os.environ[name] for name in ("DATABASE_URL", "REDIS_URL", "ACKORD_MQTT_URL") if name not in own}
        write_private(self.home.path / "env", "".join(f"{name}={value}\n" for name, value in (own | given).items()))

    def _stop_processes(self) -> None:
        processes = [child for name, child in self.children.items() if name not in self._server_names]
        for process in processes:
            process.ask_to_stop()
        deadline = time.monotonic() + _DRAIN_SECONDS
        for process in processes:
            process.kill(after=max(0, deadline - time.monotonic()))


def procfile() -> dict[str, str]:
    return dict(parse_procfile(files("cli").joinpath("Procfile").read_text()).processes)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _require_free(port: int, option: str) -> None:
    if not is_free(port):
        raise AckordError(f"Port {port} is in use. Stop what listens there, or choose another with {option}.")
