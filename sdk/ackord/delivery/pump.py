"""Runs a client's deliveries: on a thread of its own, or when the host's scheduler says so."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

log = logging.getLogger("ackord")

# Takes whether to be eager. Returns the seconds until more is due, or None if nothing waits.
Deliver = Callable[[bool], float | None]

_LEAST_PAUSE_SECONDS = 0.01


class Pump:
    def __init__(self, deliver: Deliver, interval: float, *, background: bool) -> None:
        self._deliver, self._interval = deliver, interval
        self._wakes: SimpleQueue[None] = SimpleQueue()
        self._eager = False
        self._running = threading.Lock()
        self._stopped = False
        self.online = True
        self._thread = threading.Thread(target=self._loop, name="ackord-sender", daemon=True) if background else None

    def start(self) -> None:
        if self._thread:
            self._thread.start()

    def may_go_on(self) -> bool:
        return self.online and not self._stopped

    def wake(self, *, eager: bool = False) -> None:
        """Never blocks."""
        self._eager |= eager
        if self._wakes.empty():
            self._wakes.put(None)

    def flush(self, timeout: float) -> bool:
        """Whether nothing waits any more. Gives up early if the rest cannot be due in time."""
        deadline = time.monotonic() + timeout
        eager = True
        while (wait := self._run_by(deadline, eager)) is not None:
            if not self.online or time.monotonic() + wait >= deadline:
                return False
            time.sleep(max(wait, _LEAST_PAUSE_SECONDS))
            eager = False
        return True

    def run_once(self, eager: bool = False) -> float | None:
        with self._running:
            eager, self._eager = eager or self._eager, False
            try:
                wait = self._deliver(eager)
                return wait if self.online or wait is None else self._interval
            except Exception:
                if not self._stopped:
                    log.exception("Delivery failed, and events stay queued.")
                return self._interval

    def stop(self) -> None:
        """An upload that is under way is left to end by itself. At worst, its events go again as duplicates."""
        self._stopped = True
        self.wake()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(0.1)

    def _run_by(self, deadline: float, eager: bool) -> float | None:
        # On another thread, because a request that hangs must not hold the caller past the deadline.
        result: SimpleQueue[float | None] = SimpleQueue()
        threading.Thread(target=lambda: result.put(self.run_once(eager)), name="ackord-flush", daemon=True).start()
        try:
            return result.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            return float("inf")

    def _loop(self) -> None:
        while not self._stopped:
            wait = self.run_once()
            pause = self._interval if wait is None else min(max(wait, _LEAST_PAUSE_SECONDS), self._interval)
            with suppress(Empty):
                self._wakes.get(timeout=pause)
