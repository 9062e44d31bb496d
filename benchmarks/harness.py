"""What the benchmarks share: a scratch stack, a peer to run beside it, and a record of the figures."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.figures import Figures
from benchmarks.identity_provider import IdentityProvider
from benchmarks.meter import Meter
from cli.local.child import Child
from cli.local.home import free_port
from cli.local.mosquitto import is_listening
from cli.local.stack import Stack
from core.services import Services


@dataclass(frozen=True)
class Options:
    seconds: int
    rounds: int
    peer_command: Path | None
    only: str
    figures: Figures


@dataclass
class Bench:
    stack: Stack
    services: Services
    folder: Path
    provider: IdentityProvider
    options: Options

    def wants(self, name: str) -> bool:
        return self.options.only in name

    def count(self, rows: str) -> int:
        return int(self.services.database.value(f"SELECT count(*) FROM {rows}"))

    def empty(self, *tables: str) -> None:
        """Each round starts alike: with no rows, and no checkpoint due."""
        if tables:
            self.services.database.rows(f"TRUNCATE {', '.join(tables)}")
        self.services.database.rows("CHECKPOINT")

    def meter(self, *, peer: bool = False) -> Meter:
        ours = {name: child for name, child in self.stack.children.items() if name not in ("peer", "peer's broker")}
        theirs = {name: child for name, child in self.stack.children.items() if name.startswith(("peer", "postgres"))}
        return Meter(theirs if peer else ours)

    def floor(self, table: str) -> float:
        """Rows a second when one connection copies what the table now holds back into it, in binary."""
        with self.services.database.connection() as connection, connection.cursor() as cursor:
            with cursor.copy(f"COPY {table} TO STDOUT (FORMAT binary)") as copy:
                rows = b"".join(copy)
            self.empty(table)
            began = time.perf_counter()
            with cursor.copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
                copy.write(rows)
            return cursor.rowcount / (time.perf_counter() - began)

    @contextmanager
    def beside(self, name: str, command: list[str | Path], port: int) -> Iterator[None]:
        log = self.folder / f"{name}.log"
        with Child(name, command, self.folder, log=log, is_ready=lambda: is_listening(port)) as child:
            child.wait_until_ready()
            with patch.dict(self.stack.children, {name: child}):
                yield

    @contextmanager
    def peer(self, protocol: str, port: int) -> Iterator[None]:
        assert self.options.peer_command is not None
        with self.beside(
            "peer", [self.options.peer_command, protocol, self.services.settings.database_url, str(port)], port
        ):
            time.sleep(5)  # it listens before its flow is loaded
            yield


@contextmanager
def scratch_stack(options: Options) -> Iterator[Bench]:
    """The default stack of `ackord dev`, and an identity provider that it trusts."""
    with tempfile.TemporaryDirectory() as name, closing(IdentityProvider()) as provider:
        stack = Stack(Path(name) / "home", free_port(), free_port(), logs=Path(name))
        with patch.dict(os.environ, provider.settings), stack.running():
            yield Bench(stack, stack.services, Path(name), provider, options)
