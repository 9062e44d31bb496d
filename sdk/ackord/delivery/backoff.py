import random
from dataclasses import dataclass

_JITTER = 0.25
_MAX_DOUBLINGS = 64


@dataclass(frozen=True)
class Backoff:
    """Seconds that double from `base` up to `cap`. Jitter only shortens them, so the cap holds."""

    base: float
    cap: float

    def __post_init__(self) -> None:
        if not 0 < self.base <= self.cap:
            raise ValueError(f"The base delay must be over 0 and at most {self.cap:g} seconds.")

    def delay(self, attempt: int) -> float:
        """The wait after failed attempt number `attempt`, counted from 1."""
        full = min(self.cap, self.base * 2.0 ** min(attempt - 1, _MAX_DOUBLINGS))
        return full * (1 - _JITTER * random.random())
