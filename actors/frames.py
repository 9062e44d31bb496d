"""Drones' messages: each is validated as a message of its own, and a read's worth is stored together."""

import logging
from collections.abc import Iterable
from itertools import islice

import dramatiq

from actors import services
from core.drone import plain_frames, rules
from core.drone.acks import Ack, publish_acks
from core.drone.store import FrameStore, Receipt
from core.errors import Unavailable
from core.queue.bundle import Answer, Settled
from core.queue.names import INGEST_QUEUE
from core.wire import encode

log = logging.getLogger("ackord.drone")


@dramatiq.actor(queue_name=INGEST_QUEUE)
def validate_frame(header: None, item: bytes) -> rules.Message:
    return plain_frames.judge(item)


@dramatiq.actor(queue_name=INGEST_QUEUE)
def store_frames(bundles: list[Settled]) -> list[Answer]:
    messages = [
        result or rules.after_crashes(item)
        for bundle in bundles
        for item, result in zip(bundle.items, bundle.results, strict=True)
    ]
    try:
        receipts = FrameStore(services).commit(messages)
        # Also when nothing moved: a duplicate means that the adapter may have missed the last ack.
        publish_acks(services.redis, _latest_acks(receipts), bundles[0].taken_at_ms)
    except Unavailable:
        log.warning("Could not commit %d messages.", len(messages), exc_info=True)
        return [None] * len(bundles)
    remaining = iter(receipts)
    return [_answer(list(islice(remaining, len(bundle.items)))) for bundle in bundles]


def _latest_acks(receipts: list[Receipt]) -> Iterable[Ack]:
    return {ack.session_uuid: ack for _, ack in receipts if ack}.values()


def _answer(receipts: list[Receipt]) -> bytes:
    unattributed = sum(not receipt.attributed for receipt in receipts)
    return encode({"acks": [ack.message() for ack in _latest_acks(receipts)], "unattributed": unattributed})
