"""A private PostgreSQL on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from cli.local.child import Child
from cli.local.programs import Program
from core.errors import AckordError

_OLDEST, _INSTALLED = 14, 18
_ELSEWHERE = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "max_wal_size": "2GB",
    # Details of an error can quote a row.
    "log_error_verbosity": "terse",
}


def postgres_url(port: int, password: str, database: str = "ackord") -> str:
    return f"postgresql://ackord:{password}@127.0.0.1:{port}/{database}"


@contextmanager
def postgres(folder: Path, run_folder: Path, port: int, password: str) -> Iterator[Child]:
    folder.mkdir(mode=0o700, exist_ok=True)
    with _as_its_owner(folder) as (reachable, options):
        server = _program(folder / "data").find(**options)
        if not (folder / "data").exists():
            _initialise(server, folder, reachable, password, options)
        # Whoever held this is gone: the stack's lock is ours, and its leftovers are ended.
        (folder / "data" / "postmaster.pid").unlink(missing_ok=True)
        settings = [f"--{name}={value}" for name, value in (_SETTINGS | {"port": str(port)}).items()]
        child = Child(
            "postgres",
            [server, "-D", reachable / "data", *settings],
            run_folder,
            log=run_folder / "postgres.log",
            stop_signal=signal.SIGINT,
            is_ready=lambda: _has_database(port, password),
            cwd="/",
            **options,
        )
        with child:
            yield child


def _program(data: Path) -> Program:
    if not data.exists():
        return Program("postgres", f"postgresql={_INSTALLED}", _OLDEST, elsewhere=_ELSEWHERE)
    major = int((data / "PG_VERSION").read_text())
    return Program("postgres", f"postgresql={major}", major, major, elsewhere=_ELSEWHERE)


@contextmanager
def _as_its_owner(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yields the path by which PostgreSQL reaches `folder`, and the options to run it with."""
    if os.geteuid() != 0:
        yield folder, {}
        return
    # PostgreSQL refuses to run as root, and no other user may be able to enter the folders above this one.
    # An inherited descriptor leads straight to it, so no permission has to be loosened.
    if folder.stat().st_uid == 0:
        user = next((entry for entry in pwd.getpwall() if entry.pw_name == "postgres"), None) or pwd.getpwnam("nobody")
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    owner, descriptor = folder.stat(), os.open(folder, os.O_RDONLY)
    try:
        options = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": [], "pass_fds": [descriptor]}
        yield Path(f"/proc/self/fd/{descriptor}"), options
    finally:
        os.close(descriptor)


def _initialise(server: Path, folder: Path, reachable: Path, password: str, options: dict[str, Any]) -> None:
    shutil.rmtree(folder / "new", ignore_errors=True)
    password_file = folder / "password"
    password_file.write_text(password)
    password_file.chmod(0o644)  # the folder is what keeps others out
    arguments = ["--username=ackord", f"--pwfile={reachable}/password", "--auth=scram-sha-256", "-EUTF8", "--locale=C"]
    result = subprocess.run(
        [server.with_name("initdb"), "-D", reachable / "new", *arguments], capture_output=True, cwd="/", **options
    )
    password_file.unlink()
    if result.returncode != 0:
        raise AckordError(f"PostgreSQL could not make its data folder:\n{result.stderr.decode(errors='replace')}")
    (folder / "new").rename(folder / "data")


def _has_database(port: int, password: str) -> bool:
    try:
        with psycopg.connect(postgres_url(port, password, "postgres"), autocommit=True, connect_timeout=2) as admin:
            if not admin.execute("SELECT FROM pg_database WHERE datname = 'ackord'").rowcount:
                admin.execute("CREATE DATABASE ackord")
    except psycopg.OperationalError:
        return False
    return True
