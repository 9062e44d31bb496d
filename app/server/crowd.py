"""Bounds what all of a process's clients can hold together: time, connections and memory. No I/O."""

import heapq
import time
from typing import Protocol

# Longer than load balancers keep an idle connection, or they would send into one that is closing.
IDLE_SECONDS = 75
MAX_UPLOADING_BYTES = 64 * 1024 * 1024


class Member(Protocol):
    """A connection, while we wait for its client."""

    since: float
    patience: float
    uploaded: int

    def dismiss(self) -> None: ...


class Crowd:
    def __init__(self, max_connections: int, body_timeout: float) -> None:
        self.body_timeout, self._max_connections = body_timeout, max_connections
        self.connections = self.uploading = 0
        self.awaited: set[Member] = set()
        self.leaving = False

    def sweep(self) -> None:
        """One sweep costs less than a timer for each read. On the way out, a second of idleness is enough."""
        now = time.monotonic()
        for member in list(self.awaited):
            idle = self.leaving and member.patience == IDLE_SECONDS
            if now - member.since > (1 if idle else member.patience):
                self._dismiss(member)

    def admit(self) -> None:
        """Keeps room for newcomers, at the cost of those who have kept us waiting longest."""
        self.connections += 1
        if self.connections >= self._max_connections:
            for member in heapq.nsmallest(self._max_connections // 10, self.awaited, key=lambda member: member.since):
                self._dismiss(member)

    def hold(self, size: int) -> None:
        """Counts bytes of unfinished uploads. Past the bound, those that have held most for longest must go."""
        self.uploading += size
        if size > 0 and (excess := self.uploading - MAX_UPLOADING_BYTES) > 0:
            now, excess = time.monotonic(), excess + MAX_UPLOADING_BYTES // 10
            for member in sorted(self.awaited, key=lambda member: member.uploaded * (member.since - now)):
                if excess <= 0 or not member.uploaded:
                    break
                excess -= member.uploaded
                self._dismiss(member)

    def _dismiss(self, member: Member) -> None:
        self.awaited.discard(member)
        member.dismiss()
