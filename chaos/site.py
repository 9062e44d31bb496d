"""What is put under fire: the servers, several of each process, the links between them, and three fleets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import redis

from chaos import fleet
from chaos.devices import KINDS
from chaos.links import Link, Network
from cli.local.child import Child
from cli.local.home import free_port
from cli.local.stack import Stack, procfile
from core.identity.issued import issue_revocable
from core.identity.principal import GAME
from workers.simulator.game import APP_ID

_FORMATION = {"web": 2, "worker": 3, "jobs": 1, "clock": 1, "bridge": 1}
_ROOT = str(Path(__file__).parents[1])


class Site:
    def __init__(self, stack: Stack, network: Network, folder: Path) -> None:
        self.stack, self._network, self.folder = stack, network, folder
        self.devices_folder = folder / "devices"
        self.devices_folder.mkdir()
        self.settings = stack.services.settings
        self.redis = redis.Redis.from_url(self.settings.redis_url, socket_timeout=2, retry=None)
        # Each process has links of its own, by its name and the server's.
        self.links: dict[tuple[str, str], Link] = {}

    def named(self, kind: str) -> list[Child]:
        return [child for name, child in self.stack.children.items() if name.partition(".")[0] == kind]

    def start_processes(self, sabotage: list[str]) -> None:
        commands, processes, web_ports = procfile(), [], [self.stack.port, free_port()]
        if sabotage:
            commands["worker"] = f"python -m chaos.sabotage {' '.join(sabotage)}"
        for kind, count in _FORMATION.items():
            for index in range(count):
                name = f"{kind}.{index + 1}" if index else kind
                process = self.stack.process(
                    name,
                    commands[kind],
                    PYTHONPATH=_ROOT,
                    PORT=str(web_ports[index % len(web_ports)]),
                    DATABASE_URL=self._through_link(name, "postgres", self.settings.database_url),
                    REDIS_URL=self._through_link(name, "redis", self.settings.redis_url),
                    ACKORD_LOG_LEVEL="debug",  # the more that is logged, the more that could leak
                )
                processes.append(process)
        self.links["devices", "web"] = Link(self._network, *web_ports)
        self.stack.start(processes)

    def start_fleets(self, seed: int) -> None:
        services, folder = self.stack.services, self.devices_folder
        token = issue_revocable(services.database, services.tokens, GAME, APP_ID)
        environment = {"ACKORD_URL": f"http://127.0.0.1:{self.links['devices', 'web'].port}", fleet.GAME_TOKEN: token}
        for kind in KINDS:
            for device in fleet.devices(services, kind, folder, seed, token):
                device.register()
            command = f"python -m chaos.fleet {kind} '{folder}' {seed}"
            self.stack.process(f"fleet.{kind}", command, PYTHONPATH=_ROOT, **environment).start()

    def _through_link(self, process: str, server: str, url: str) -> str:
        port = urlsplit(url).port or 0
        link = self.links[process, server] = Link(self._network, port)
        return url.replace(f":{port}/", f":{link.port}/")


@contextmanager
def site_in(folder: Path) -> Iterator[Site]:
    stack = Stack(folder / "home", free_port(), free_port(), logs=folder)
    with Network() as network, stack.servers():
        # With this, the checker can tell whether a row was committed before its device was told so.
        stack.services.database.rows("ALTER SYSTEM SET track_commit_timestamp = on")
        postgres = stack.children["postgres"]
        postgres.stop()
        postgres.start()
        postgres.wait_until_ready()
        site = Site(stack, network, folder)
        with site.redis:
            yield site
