"""What passes between a game and the server besides events: filters come down, and diagnostics go up."""

import json
import uuid
from contextlib import suppress
from typing import Any

from ackord.contract.diagnostics import FILTER_REASONS, LOSS_REASONS
from ackord.contract.routes import GAME_CONFIG, GAME_DIAGNOSTICS
from ackord.delivery.clock import Wait
from ackord.delivery.http import gzipped
from ackord.delivery.sender import SENT, Link
from ackord.delivery.tokens import TokenSource
from ackord.game.documents import Filters
from ackord.queue import StorageError, Tally


def diagnostics_from(tally: Tally, capacity: int) -> dict[str, Any]:
    losses = {reason: tally.outcomes.get(reason, 0) for reason in LOSS_REASONS}
    filtered = {reason: tally.outcomes.get(reason, 0) for reason in FILTER_REASONS}
    statistics = ("batches_sent", "batch_retries", "bytes_sent", "files_set_aside")
    return {
        "events_tracked": tally.tracked,
        "events_sent": tally.outcomes.get(SENT, 0),
        "events_lost": sum(losses.values()),
        "events_filtered": sum(filtered.values()),
        "events_buffered": tally.buffered,
        "loss_breakdown": losses,
        "filter_breakdown": filtered,
        **{name: tally.statistics.get(name, 0) for name in statistics},
        "buffer_usage_percent": round(100 * tally.buffered / capacity, 1),
    }


class Control:
    def __init__(self, link: Link, tokens: TokenSource, capacity: int, interval: float) -> None:
        self._queue, self._transport, self._clock, _ = link
        self._tokens, self._capacity, self._interval = tokens, capacity, interval
        self._synced = Wait()
        self._etag = ""
        self._reported: dict[str, Any] | None = None
        self.filters = Filters()
        with suppress(StorageError):
            self.filters = Filters.from_config(self._queue.write(lambda t: t.get("config"))) or self.filters

    def sync(self, *, eager: bool) -> None:
        if (eager or not self._synced.left(self._clock)) and (token := self._tokens.get()):
            self._synced = Wait.of(self._clock, self._interval)
            with suppress(StorageError):
                self._fetch_config(token)
                self._report(token)

    def _fetch_config(self, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}"} | ({"If-None-Match": self._etag} if self._etag else {})
        response = self._transport.request("GET", GAME_CONFIG, headers)
        if response and response.status == 200 and (filters := Filters.from_config(config := response.json())):
            self.filters, self._etag = filters, response.headers.get("ETag", "")
            self._queue.write(lambda transaction: transaction.put("config", config))

    def _report(self, token: str) -> None:
        # The id belongs to the queue's file, as the counts do.
        tally, seed = self._queue.write(lambda transaction: (transaction.tally(), transaction.digest("device")))
        report = diagnostics_from(tally, self._capacity) | {
            "device_id": str(uuid.uuid5(uuid.NAMESPACE_OID, seed.hex()))
        }
        if report != self._reported and (tally.tracked or tally.statistics):
            response = self._transport.request("POST", GAME_DIAGNOSTICS, *gzipped(json.dumps(report).encode(), token))
            if response and response.json() == {"recorded": True}:
                self._reported = report
