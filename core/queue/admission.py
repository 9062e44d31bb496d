"""How much one process may have on its way to the workers. No I/O.

The limit follows what the workers get through in `TARGET_SECONDS`, so under overload they stay busy, what is admitted
is answered promptly, and the rest is refused before any work. A sender gets in only while it holds less than is
free, so alone it can have half, and it can never crowd out another.
"""

from core.errors import Unavailable

TARGET_SECONDS = 0.5
MOST_BYTES = 32 * 1024 * 1024
LEAST_BYTES = 2 * 1024 * 1024
# What a waiting request costs, apart from its body.
REQUEST_BYTES = 16 * 1024


class Overloaded(Unavailable):
    def __init__(self) -> None:
        super().__init__("There is more to store than there is room for.")


class Admission:
    def __init__(self) -> None:
        self.limit: float = MOST_BYTES
        self._held: dict[str, int] = {}
        self._total = 0
        self._heaviest = ""

    def has_room(self, sender: str) -> bool:
        # What one sender still holds from before the limit fell is not held against the others.
        excess = max(0, self._held.get(self._heaviest, 0) - self.limit / 2)
        return self._held.get(sender, 0) < self.limit - self._total + excess

    def enter(self, sender: str, size: int) -> int:
        """Returns how much is on its way now, for `leave`."""
        if not self.has_room(sender):
            raise Overloaded
        self._held[sender] = self._held.get(sender, 0) + size + REQUEST_BYTES
        self._total += size + REQUEST_BYTES
        if self._held[sender] > self._held.get(self._heaviest, 0):
            self._heaviest = sender
        return self._total

    def leave(self, sender: str, size: int, ahead: int, seconds: float) -> None:
        size += REQUEST_BYTES
        self._total -= size
        if left := self._held.pop(sender) - size:
            self._held[sender] = left
        if seconds > TARGET_SECONDS:
            self.limit = max(LEAST_BYTES, min(self.limit, ahead * TARGET_SECONDS / seconds))
        else:
            self.limit = min(MOST_BYTES, self.limit + size * (1 - seconds / TARGET_SECONDS))
