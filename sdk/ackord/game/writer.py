"""Takes events from the game's thread, through the privacy rules, to the disk.

It has a thread of its own, so a slow upload cannot delay it.
"""

import logging
import threading
import time
from collections import Counter, deque
from queue import SimpleQueue

from ackord.contract.codes import Code
from ackord.contract.content import check_written
from ackord.game.session import Session
from ackord.queue import Queue, StorageError, Transaction

log = logging.getLogger("ackord")

_GATHER_SECONDS = 0.01
# Waking a thread is a system call on the game's thread, so the writer stays up while events keep coming.
_ROUNDS_BEFORE_SLEEP = 200


Tracked = tuple[Session, float, bytes]


class Writer:
    def __init__(self, queue: Queue, lane: str, max_events: int, max_bytes: int) -> None:
        self._queue, self._lane, self._bounds = queue, lane, (max_events, max_bytes)
        self._waiting: deque[Tracked] = deque(maxlen=max_events)
        self._dropped: Counter[str] = Counter()
        # Reentrant, since a game may well close from a signal handler.
        self._handover = threading.RLock()  # never held during I/O
        self._saving = threading.RLock()
        self._closed = False
        self._rounds_left = 0
        self._wakes: SimpleQueue[bool] = SimpleQueue()
        threading.Thread(target=self._loop, name="ackord-writer", daemon=True).start()

    def add(self, event: Tracked) -> None:
        with self._handover:
            self._keep_awake()
            if len(self._waiting) == self._waiting.maxlen:
                self._dropped["buffer_overflow"] += 1
            self._waiting.append(event)

    def count(self, reason: str) -> None:
        with self._handover:
            self._keep_awake()
            self._dropped[reason] += 1

    def save(self) -> None:
        """Returns once all that was handed over is on the disk, or is counted as lost."""
        with self._saving:
            with self._handover:
                events, dropped = self._waiting, self._dropped
                self._waiting, self._dropped = deque(maxlen=events.maxlen), Counter()
            calls = []
            for session, tracked_at, event in events:
                if (problem := check_written(event)) is None:
                    calls.append(session.params(tracked_at, event))
                else:
                    log.warning("An event was not queued: %s.", problem.message)
                    dropped["prohibited_content" if problem.code is Code.PROHIBITED_CONTENT else "parse_error"] += 1
            for reason, number in dropped.items():
                self._queue.count_unqueued(reason, number)

            def add(transaction: Transaction) -> None:
                transaction.add(self._lane, *calls)
                transaction.trim(*self._bounds, "buffer_overflow")

            try:
                if calls or dropped:
                    self._queue.write(add)
            except StorageError as error:
                log.warning("%d events could not be saved: %s", len(calls), error)
                self._queue.count_unqueued("storage_error", len(calls))

    def close(self) -> None:
        with self._handover:
            self._closed = True
        self.save()
        self._wakes.put(False)

    def _keep_awake(self) -> None:
        if self._closed:
            raise RuntimeError("The client is closed.")
        if not self._rounds_left:
            self._wakes.put(True)
        self._rounds_left = _ROUNDS_BEFORE_SLEEP

    def _loop(self) -> None:
        while self._wakes.get():
            awake = True
            while awake:
                time.sleep(_GATHER_SECONDS)
                with self._handover:
                    self._rounds_left -= 1
                    awake = self._rounds_left > 0 and not self._closed
                self.save()
