"""What an app can do with any client that uploads batches over HTTP."""

from abc import ABC, abstractmethod
from typing import Self

from ackord.delivery.pump import Pump
from ackord.delivery.sender import Link
from ackord.queue import Quarantined, Tally


class UploadingClient(ABC):
    def __init__(self, link: Link, interval: float, *, background: bool) -> None:
        self._link, self._queue = link, link.queue
        self._pump = Pump(self._deliver, interval, background=background)
        self._closed = False

    def flush(self, timeout: float = 10) -> bool:
        """Uploads now, even during a backoff. Returns within `timeout` seconds: True if nothing waits any more."""
        self._queue.check_open()
        return self._pump.flush(timeout)

    def deliver_due(self) -> float | None:
        """For a host with a scheduler of its own. Returns the seconds until more is due, or None if nothing waits."""
        self._queue.check_open()
        return self._pump.run_once()

    def set_online(self, online: bool) -> None:
        """Offline, nothing is attempted. Coming back online ends a backoff."""
        came_back, self._pump.online = online and not self._pump.online, online
        if came_back:
            self._pump.wake(eager=True)

    def quarantined(self) -> list[Quarantined]:
        """The latest events that were rejected for good, oldest first, without their content."""
        return self._queue.quarantined()

    def tally(self) -> Tally:
        """What became of every event that this queue was offered."""
        return self._queue.tally()

    def close(self, timeout: float = 2) -> None:
        """Tries one last upload. Whatever remains goes with the next run."""
        if not self._closed:
            if timeout > 0:
                self.flush(timeout)
            self._closed = True
            self._pump.stop()
            self._before_closing()
            self._queue.close()
            self._link.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _before_closing(self) -> None: ...

    @abstractmethod
    def _deliver(self, eager: bool) -> float | None: ...


def require_text(**values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, str) and value and value.isprintable()):
            raise ValueError(f"{name} must be printable text, and not empty.")
