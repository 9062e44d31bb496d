"""The folder in which a local stack keeps its state."""

import fcntl
import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cli.local.child import end_leftovers
from core.errors import AckordError
from core.files import write_private

_FORMAT = 1


class Home:
    def __init__(self, path: Path) -> None:
        self.path, self.run_folder = path, path / "run"
        self._state_file = path / "state.json"
        self.state: dict[str, Any] = {"format": _FORMAT}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.run_folder.mkdir(mode=0o700, exist_ok=True)
            lock = (self.run_folder / "lock").open("a")
        except OSError as error:
            raise AckordError(
                f"Cannot use {self.path} ({error.strerror}). Set ACKORD_HOME to another folder."
            ) from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AckordError(
                    f"`ackord dev` is already running in {self.path}. Stop it, or set ACKORD_HOME to another folder."
                ) from None
            end_leftovers(self.run_folder)
            if self._state_file.exists():
                self.state = json.loads(self._state_file.read_text())
            yield

    def secret(self, name: str) -> str:
        return str(self.state.get(name) or self.remember(name, secrets.token_hex(24)))

    def port(self, name: str) -> int:
        """The same port as last time if it is free, so that saved connection strings keep working."""
        port = self.state.get(name)
        return int(port if port and is_free(port) else self.remember(name, free_port()))

    def remember(self, name: str, value: Any) -> Any:
        self.state[name] = value
        write_private(self._state_file, json.dumps(self.state, indent=2))
        return value


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    # Below the range that the kernel gives to outgoing connections, so none takes it while its server restarts.
    return next(port for _ in range(1000) if is_free(port := 20_000 + secrets.randbelow(12_000)))
