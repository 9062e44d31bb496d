"""Finds the servers' programs on this machine, or installs conda-forge's builds into a cache."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import platformdirs

from core.errors import AckordError


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    oldest: int
    newest: int = 999
    version_flag: str = "--version"
    # Where packages put it that keep it off the PATH.
    elsewhere: tuple[str, ...] = ()

    def find(self, **run_as: Any) -> Path:
        """`run_as` has the arguments of `subprocess.run` that name the user who must be able to run it."""
        for candidate in self._candidates():
            if self.oldest <= self._major_version(candidate, run_as) <= self.newest:
                return candidate
        self._install()
        return next(self._installed())

    def _candidates(self) -> Iterator[Path]:
        if found := shutil.which(self.name):
            yield Path(found).resolve()
        for pattern in self.elsewhere:
            yield from sorted(Path("/").glob(f"{pattern}/{self.name}"), reverse=True)
        yield from self._installed()

    def _major_version(self, path: Path, run_as: dict[str, Any]) -> int:
        try:
            result = subprocess.run([path, self.version_flag], capture_output=True, text=True, cwd="/", **run_as)
        except OSError:
            return -1
        version = re.search(r"(\d+)\.\d", result.stdout)
        return int(version[1]) if version else -1

    @property
    def _prefix(self) -> Path:
        # Root's own cache is closed to the user that PostgreSQL runs as.
        cache = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
        return cache("ackord") / self.package.replace("=", "-")

    def _installed(self) -> Iterator[Path]:
        if (self._prefix / ".complete").exists():
            yield from self._prefix.glob(f"*bin/{self.name}")

    def _install(self) -> None:
        click.echo(f"Installing {self.package} from conda-forge into {self._prefix}", err=True)
        previous = os.umask(0o022)
        try:
            self._prefix.parent.mkdir(parents=True, exist_ok=True)
            with (self._prefix.parent / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                command = [sys.executable, "-P", "-m", "cli.local.conda", self.package, str(self._prefix)]
                if not any(self._installed()) and subprocess.run(command).returncode != 0:
                    raise AckordError(f"Could not install {self.package}. Install {self.name} yourself, then retry.")
                (self._prefix / ".complete").touch()
        finally:
            os.umask(previous)
