"""The device's time, and what the server has said about it."""

import time
from datetime import datetime
from typing import NamedTuple

# Smaller differences are latency, or too small for any rule to mind.
_TOLERANCE_SECONDS = 60
# The years 2001 and 2286. Outside them it is no server's time, and may be none that can be written.
_EARLIEST, _LATEST = 1e9, 1e10


class Clock:
    """Replace it to test an app, or to simulate one."""

    def time(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def after(self, seconds: float) -> float:
        """When a wait that starts now is over."""
        return self.time() + seconds


class Wait(NamedTuple):
    """It is also over once the clock has gone back to before its start, so a reset clock strands nothing."""

    since: float = 0
    until: float = 0

    @classmethod
    def of(cls, clock: Clock, seconds: float) -> "Wait":
        return cls(clock.time(), clock.after(seconds))

    def left(self, clock: Clock) -> float:
        return self.until - now if self.since <= (now := clock.time()) < self.until else 0


class CorrectedClock:
    """Follows the server's time while the device's own is plainly wrong."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._correction = (0.0, 0.0)

    def time(self) -> float:
        now, (offset, boot_time) = self._clock.time(), self._correction
        # Once someone has set the device's clock, the old correction would be the error.
        unchanged = offset and abs(now - self._clock.monotonic() - boot_time) < _TOLERANCE_SECONDS
        return now + offset if unchanged else now

    def learn(self, server_time: object) -> None:
        try:
            theirs = datetime.fromisoformat(str(server_time)).timestamp()
        except (ValueError, OverflowError, OSError):
            return
        if not _EARLIEST < theirs < _LATEST:
            return
        now = self._clock.time()
        self._correction = (
            theirs - now if abs(theirs - now) > _TOLERANCE_SECONDS else 0,
            now - self._clock.monotonic(),
        )
