"""A bad network and a bad clock."""

import random
from collections.abc import Callable

from ackord.delivery import Clock, HttpTransport, Response

# Six hours of backoff pass in a second and a half.
COMPRESSION = 14_400


class CompressedClock(Clock):
    """Waits are short. The time itself runs at the usual speed, because the server judges it."""

    def __init__(self, error_seconds: float = 0, compression: float = COMPRESSION) -> None:
        self.error_seconds, self._compression = error_seconds, compression

    def time(self) -> float:
        return super().time() + self.error_seconds

    def after(self, seconds: float) -> float:
        return self.time() + seconds / self._compression


class FaultyTransport(HttpTransport):
    _IMPOSTORS = (
        None,
        Response(500, {}, b""),
        Response(503, {"Retry-After": "1"}, b""),
        Response(429, {"Retry-After": "2"}, b""),
        Response(401, {}, b""),
        Response(200, {}, b"<html>Sign in to the Wi-Fi</html>"),
    )

    def __init__(
        self, url: str, chance: random.Random, fault_rate: float, on_lost_answer: Callable[[bytes], None] | None = None
    ) -> None:
        super().__init__(url)
        self._chance, self._fault_rate, self._on_lost_answer = chance, fault_rate, on_lost_answer
        self._dead_requests = 0

    def cut_off(self, requests: int) -> None:
        """Offline, with no word of it from the operating system."""
        self._dead_requests = requests

    def request(self, method: str, path: str, headers: dict[str, str], body: bytes | None = None) -> Response | None:
        if self._dead_requests:
            self._dead_requests -= 1
            return None
        if self._chance.random() < self._fault_rate:
            return self._chance.choice(self._IMPOSTORS)
        response = super().request(method, path, headers, body)
        if self._chance.random() < self._fault_rate:
            response = None
        if (response is None or response.status != 200) and body and self._on_lost_answer:
            self._on_lost_answer(body)
        return response
