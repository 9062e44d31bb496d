"""A child process that can be found and ended even after its parent was killed."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from core.errors import AckordError

_START_SECONDS = 120  # PostgreSQL may have a crash to recover from


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        run_folder: Path,
        *,
        log: Path | None = None,
        stop_signal: signal.Signals = signal.SIGTERM,
        is_ready: Callable[[], bool] = lambda: True,
        **options: Any,
    ) -> None:
        self.name, self.log, self.options = name, log, options
        self._command, self._stop_signal, self._is_ready = command, stop_signal, is_ready
        self._record = run_folder / f"{name}.pid"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.kill()
        output = self.log.open("ab") if self.log else None
        try:
            # In a session of its own, so that Ctrl-C reaches only the parent, which stops things in order.
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self.options,
            )
        finally:
            if output:
                output.close()
        self._record.write_text(f"{self.pid} {psutil.Process(self.pid).create_time()}")

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._is_ready():
            if not self.running or time.monotonic() > deadline:
                ending = self.log.read_text(errors="replace").splitlines()[-8:] if self.log else []
                raise AckordError("\n".join([f"{self.name} did not start.", *ending]))
            time.sleep(0.05)

    def ask_to_stop(self) -> None:
        if self._process is not None:
            self._process.send_signal(self._stop_signal)

    def stop(self, timeout: float = 30) -> None:
        self.ask_to_stop()
        self.kill(after=timeout)

    def kill(self, after: float = 0) -> None:
        """Ends the process and all that it forked, once it has had `after` seconds to end by itself."""
        if self._process is None:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(after)
        _kill_family(self.pid, with_children=self.running)
        self._process.wait()
        self._process = None
        self._record.unlink(missing_ok=True)


def end_leftovers(run_folder: Path) -> None:
    """Ends what a killed parent left running. The start time tells it from a stranger that got the same pid."""
    for record in run_folder.glob("*.pid"):
        with suppress(psutil.Error, ValueError):
            pid, started = record.read_text().split()
            if abs(psutil.Process(int(pid)).create_time() - float(started)) < 2:
                _kill_family(int(pid), with_children=True)
        record.unlink()


def _kill_family(pid: int, *, with_children: bool) -> None:
    family = []
    if with_children:
        with suppress(psutil.Error):
            # PostgreSQL's children leave the process group.
            family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 5
    for process in family:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
