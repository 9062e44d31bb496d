"""What the benchmarks share: a scratch stack, a load generator, and a peer to run beside it."""

import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from cli.local.child import Child
from cli.local.home import free_port
from cli.local.mosquitto import is_listening
from cli.local.programs import Program
from cli.local.stack import Stack
from core.services import Services
from core.settings import Settings

_WRK = Program("wrk", "wrk", oldest=4)


class Load(NamedTuple):
    rows_per_second: float
    p50_ms: float
    p99_ms: float
    errors: int

    def __str__(self) -> str:
        latency = f"p50 {self.p50_ms:.1f} ms, p99 {self.p99_ms:.1f} ms"
        return f"{self.rows_per_second:,.0f} stored/s, {latency}, {self.errors} errors"


@dataclass
class Bench:
    stack: Stack
    services: Services
    folder: Path
    seconds: int
    peer_command: Path | None

    def count(self, table: str) -> int:
        return int(self.services.database.value(f"SELECT count(*) FROM {table}"))

    def load(self, url: str, templates: list[str], table: str, connections: int, seconds: int = 0) -> Load:
        """Counts the rows that landed, not the answers."""
        file = self.folder / "templates"
        file.write_text("\n".join(templates))
        self.services.database.rows("CHECKPOINT")
        before = self.count(table)
        options = ["-t1", f"-c{connections}", f"-d{seconds or self.seconds}s", "--timeout=10s"]
        script = [
            "-s",
            str(Path(__file__).with_name("requests.lua")),
            url,
            "--",
            str(file),
            str(random.getrandbits(48)),
        ]
        output = subprocess.run([_WRK.find(), *options, *script], check=True, capture_output=True, text=True).stdout
        duration, p50, p99, errors = map(int, output.rpartition("RESULT")[2].split())
        return Load((self.count(table) - before) / duration * 1e6, p50 / 1000, p99 / 1000, errors)

    def memory_mb(self) -> float:
        """The proportional set size of the servers, the Procfile's processes and this, their supervisor."""
        parents = [psutil.Process(child.pid) for child in self.stack.children.values()]
        family = [psutil.Process(), *parents, *(child for parent in parents for child in parent.children(True))]
        total = 0
        for process in family:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / 1e6

    @contextmanager
    def peer(self, protocol: str, port: int) -> Iterator[None]:
        assert self.peer_command is not None
        command = [str(self.peer_command), protocol, self.services.settings.database_url, str(port)]
        child = Child("peer", command, self.folder, log=self.folder / "peer.log", is_ready=lambda: is_listening(port))
        child.start()
        try:
            child.wait_until_ready()
            time.sleep(5)  # it listens before its flow is loaded
            yield
        finally:
            child.stop()


@contextmanager
def scratch_stack(seconds: int, peer_command: Path | None) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stack = Stack(folder / "home", free_port(), free_port(), logs=folder)
        with stack.running(), closing(Services(Settings(stack.home.path))) as services:
            yield Bench(stack, services, folder, seconds, peer_command)
