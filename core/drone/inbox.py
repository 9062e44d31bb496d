"""Where messages wait between the broker and the workers."""

import threading
from collections import deque

_MAX_BYTES = 256 * 1024 * 1024
# The last eighth is kept for assets that have next to nothing waiting.
_MAX_BACKLOG_BYTES = _MAX_BYTES // 8 * 7
_FEW = 4
_MAX_BYTES_PER_TAKE = 1024 * 1024
_OVERHEAD_BYTES = 64


class Inbox:
    """Assets take turns, so one that replays hours of frames does not keep the others waiting."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[bytes]] = {}
        self._total = 0
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)

    def put(self, asset_uuid: str, item: bytes) -> bool:
        """False if there is no room. Nothing is lost by that: the frame is unacknowledged, and comes again."""
        with self._lock:
            total, queue = self._total + len(item) + _OVERHEAD_BYTES, self._queues.get(asset_uuid)
            if total > _MAX_BACKLOG_BYTES and (total > _MAX_BYTES or len(queue or ()) >= _FEW):
                return False
            if queue is None:
                if not self._queues:
                    self._changed.notify()
                queue = self._queues[asset_uuid] = deque()
            queue.append(item)
            self._total = total
        return True

    def take(self, most: int, timeout: float) -> list[bytes]:
        items: list[bytes] = []
        with self._lock:
            self._changed.wait_for(lambda: self._queues, timeout)
            stop_at = self._total - _MAX_BYTES_PER_TAKE
            while self._queues and len(items) < most and self._total > stop_at:
                queue = self._queues.pop(asset_uuid := next(iter(self._queues)))
                turn = [queue.popleft() for _ in range(min(most - len(items), len(queue), 16))]
                self._total -= sum(map(len, turn)) + len(turn) * _OVERHEAD_BYTES
                items += turn
                if queue:
                    self._queues[asset_uuid] = queue
            if self._queues:
                self._changed.notify()
        return items
