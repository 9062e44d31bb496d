"""Drains one lane over HTTP. Only a verdict removes a record; every other answer leaves it queued."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from ackord.contract.codes import RequestCode
from ackord.delivery.backoff import Backoff
from ackord.delivery.clock import Clock, Wait
from ackord.delivery.http import Response, Transport, gzipped
from ackord.delivery.tokens import TokenSource
from ackord.queue import Quarantined, Queue, Record, StorageError, Transaction

log = logging.getLogger("ackord")

SENT = "sent"
REJECTED = "server_reject"

_SUCCESSES_BEFORE_GROWING = 4


class Refusal(NamedTuple):
    code: str
    message: str
    retryable: bool


# One for each record of a batch. None means stored.
Verdicts = list[Refusal | None]


class Link(NamedTuple):
    queue: Queue
    transport: Transport
    clock: Clock
    backoff: Backoff


class Pause(NamedTuple):
    """Follows a failed request, and holds for the whole lane. It is saved, so it survives a restart."""

    failures: int = 0
    since: float = 0
    until: float = 0
    asked_until: float = 0  # by the server's Retry-After

    def left(self, clock: Clock, *, eager: bool = False) -> float:
        return Wait(self.since, self.asked_until if eager else self.until).left(clock)


class Sender(ABC):
    def __init__(self, link: Link, lane: str, path: str, tokens: TokenSource, batch_size: int) -> None:
        self._queue, self._transport, self._clock, self._backoff = link
        self.lane, self._path, self._tokens = lane, path, tokens
        self._batch_size = self._limit = batch_size
        self._successes = 0
        self._pause: Pause | None = None

    @abstractmethod
    def encode(self, bodies: list[bytes]) -> bytes: ...

    @abstractmethod
    def verdicts(self, bodies: list[bytes], response: Response) -> Verdicts | None:
        """None unless this 200 is the server's own answer to these very records."""

    @abstractmethod
    def describe(self, body: bytes) -> tuple[str, str]:
        """An event's id and type, for the quarantine."""

    def observe(self, response: Response) -> None:  # noqa: B027 - optional
        """Sees every answer."""

    @property
    def is_paused(self) -> bool:
        return self._pause is not None and self._pause.left(self._clock) > 0

    def deliver(self, may_go_on: Callable[[], bool], *, eager: bool = False) -> float | None:
        """Sends what is due. Returns the seconds until more is, or None if the lane is empty.

        `eager` cuts our own backoff short, and never the wait that the server asked for.
        """
        try:
            pause = self._pause = self._pause or Pause(*self._queue.write(self._saved_pause))
            if seconds := pause.left(self._clock, eager=eager):
                return seconds
            if not self._drain(may_go_on):
                return self._pause.left(self._clock)
            due_at = self._queue.write(lambda transaction: transaction.next_due(self.lane))
        except StorageError as error:
            log.warning("The queue cannot be used just now: %s", error)
            return self._back_off().left(self._clock)
        return None if due_at is None else max(0, due_at - self._clock.time())

    def _drain(self, may_go_on: Callable[[], bool]) -> bool:
        """False if it had to back off."""
        after, second_chances = -1, set[str]()
        while may_go_on() and self._queue.write(lambda transaction: transaction.sequences(self.lane, 1)):
            # The token comes first: getting one can take long, and what is read must not go stale meanwhile.
            if (token := self._tokens.get()) is None:
                self._back_off(for_this_run=True)
                return False
            records, last = self._take(after)
            if last is None or not may_go_on():
                break
            if not records:
                after = last
                continue
            bodies = [record.body for record in records if record.body]
            headers, body = gzipped(self.encode(bodies), token)
            response = self._transport.request("POST", self._path, headers, body)
            if response is not None:
                self.observe(response)
            if response is not None and (verdicts := self._judge(bodies, response)) is not None:
                self._apply(records, verdicts, len(body))
                after, second_chances = last, set()
            elif not self._try_again_at_once(len(records), response, second_chances):
                asked_seconds = response.retry_after() if response else 0
                self._back_off(asked_seconds, for_this_run=response is not None and response.status == 401)
                return False
        return True

    def _take(self, after: int) -> tuple[list[Record], int | None]:
        def take(transaction: Transaction) -> tuple[list[Record], int | None]:
            records = transaction.read(self.lane, self._limit, after=after, due_by=self._clock.time())
            for record in records:
                if record.body is None:
                    transaction.quarantine_damaged(record, None, self._clock.time())
            return [record for record in records if record.body], records[-1].sequence if records else None

        return self._queue.read(take)

    def _judge(self, bodies: list[bytes], response: Response) -> Verdicts | None:
        if response.status == 200:
            return self.verdicts(bodies, response)
        refusal = _blames_the_events(response)
        return [refusal] if refusal and len(bodies) == 1 else None

    def _try_again_at_once(self, count: int, response: Response | None, second_chances: set[str]) -> bool:
        if response is None:
            return False
        if _blames_the_events(response):
            self._limit, self._successes = count // 2, 0
            return True
        error = response.error()
        code = RequestCode.UNAUTHENTICATED if response.status == 401 else error.get("code")
        if code == RequestCode.UNAUTHENTICATED:
            self._tokens.forget()
        if code in (RequestCode.UNAUTHENTICATED, RequestCode.CLOCK_SKEW) and code not in second_chances:
            second_chances.add(code)
            return True
        log.warning("The server answered %d, and events stay queued. %s", response.status, error.get("message", ""))
        return False

    def _apply(self, records: list[Record], verdicts: Verdicts, sent_bytes: int) -> None:
        notes: list[Quarantined] = []

        def apply(transaction: Transaction) -> None:
            now = self._clock.time()
            transaction.remove([record for record, verdict in zip(records, verdicts, strict=True) if not verdict], SENT)
            for record, verdict in zip(records, verdicts, strict=True):
                attempt = record.attempts + 1
                if verdict and verdict.retryable:
                    transaction.defer(record, now, self._clock.after(self._backoff.delay(attempt)))
                elif verdict and record.body:
                    note = Quarantined(*self.describe(record.body), verdict.code, verdict.message, now, attempt)
                    notes.append(note)
                    transaction.quarantine(record, note, REJECTED)
            transaction.count_statistics(batches_sent=1, bytes_sent=sent_bytes)
            transaction.put(f"pause {self.lane}", None)

        self._queue.write(apply)
        for note in notes:
            log.warning("The server rejected a %s event: %s (%s).", note.event_type, note.message, note.code)
        self._pause, self._successes = Pause(), self._successes + 1
        if self._successes % _SUCCESSES_BEFORE_GROWING == 0:
            self._limit = min(self._batch_size, self._limit * 2)

    def _saved_pause(self, transaction: Transaction) -> list[Any]:
        return transaction.get(f"pause {self.lane}") or []

    def _back_off(self, asked_seconds: float = 0, *, for_this_run: bool = False) -> Pause:
        """A wait for a good token is not saved, since the next run or sign-in brings another."""
        failures, clock = (self._pause or Pause()).failures + 1, self._clock
        now, asked_until = clock.time(), clock.after(min(asked_seconds, 6 * 3600)) if asked_seconds else 0
        pause = self._pause = Pause(
            failures, now, max(asked_until, clock.after(self._backoff.delay(failures))), asked_until
        )

        def save(transaction: Transaction) -> None:
            transaction.put(f"pause {self.lane}", None if for_this_run else pause)
            transaction.count_statistics(batch_retries=1)

        try:
            self._queue.write(save)
        except StorageError:
            log.debug("The backoff is kept in memory only.")
        return pause


def in_order(found: dict[int, Refusal | None], expected: range) -> Verdicts | None:
    """A record that the answer leaves out is tried again. An answer about none of them is not ours."""
    if found.keys().isdisjoint(expected):
        return None
    return [found.get(key, Refusal("no_verdict", "", True)) for key in expected]


def _blames_the_events(response: Response) -> Refusal | None:
    """Any proxy may say 413. A 400 counts only if it is Ackord's own, and permanent."""
    if response.status == 413:
        return Refusal(RequestCode.REQUEST_TOO_LARGE.value, "the request was too large", False)
    error = response.error()
    permanent = response.status == 400 and error and not error["retryable"]
    return Refusal(error["code"], error["message"], False) if permanent else None
