"""A private Mosquitto on loopback."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cli.local.child import Child
from cli.local.programs import Program
from cli.mosquitto import keep_applying_revocations, write_configuration
from core.database import Database
from core.drone.certificates import Authority

MOSQUITTO = Program("mosquitto", "mosquitto", oldest=2, version_flag="-h", elsewhere=("usr/sbin", "opt/homebrew/sbin"))


@contextmanager
def mosquitto(folder: Path, run_folder: Path, port: int, database: Database, authority: Authority) -> Iterator[Child]:
    write_configuration(folder, database, authority, hosts=["localhost", "127.0.0.1"], port=port, address="127.0.0.1")
    command: list[str | Path] = [MOSQUITTO.find(), "-c", folder / "mosquitto.conf"]
    child = Child(
        "mosquitto", command, run_folder, log=run_folder / "mosquitto.log", is_ready=lambda: is_listening(port)
    )
    stopping = threading.Event()
    watcher = threading.Thread(target=keep_applying_revocations, args=(folder, database, stopping))
    with child:
        watcher.start()
        try:
            yield child
        finally:
            stopping.set()
            watcher.join()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
