"""Mobile and game events: each is validated as a message of its own, and a read's worth is stored together."""

import logging
from collections import Counter, defaultdict

import dramatiq

from ackord.contract.codes import Rejection
from actors import services
from core.errors import Unavailable
from core.game import rules as game_rules
from core.game.protocol import GAME
from core.intake.model import DUPLICATE, NEW, Ingestion, Judged, Outcome, Protocol, Verdict
from core.intake.store import OUR_FAULT, EventStore
from core.logs import log_each
from core.mobile import precedent
from core.mobile.protocol import MOBILE
from core.queue.bundle import Answer, Settled
from core.queue.names import INGEST_QUEUE
from core.schemas import uuid_text

log = logging.getLogger("ackord.events")

_PROTOCOLS = {protocol.name: protocol for protocol in (MOBILE, GAME)}
_STORES = {name: EventStore(services, protocol) for name, protocol in _PROTOCOLS.items()}


@dramatiq.actor(queue_name=INGEST_QUEUE)
def validate_event(ingestion: Ingestion, event: bytes) -> Verdict:
    return precedent.judge(ingestion, event, services.catalogs.known)


@dramatiq.actor(queue_name=INGEST_QUEUE)
def validate_call(ingestion: Ingestion, call: bytes) -> Verdict:
    return game_rules.judge(ingestion, call, services.catalogs.known)


@dramatiq.actor(queue_name=INGEST_QUEUE)
def store_events(bundles: list[Settled]) -> list[Answer]:
    groups: dict[str, dict[int, Judged]] = defaultdict(dict)
    for position, (ingestion, items, results, _) in enumerate(bundles):
        protocol = _PROTOCOLS[ingestion["protocol"]]
        verdicts = [result or _crashed(protocol, ingestion, item) for item, result in zip(items, results, strict=True)]
        groups[protocol.name][position] = Judged(ingestion, verdicts)

    answers: list[Answer] = [None] * len(bundles)
    for name, group in groups.items():
        protocol = _PROTOCOLS[name]
        try:
            committed = _STORES[name].commit(list(group.values()))
        except Unavailable:
            for judged in group.values():
                log.warning("Could not commit a batch.", exc_info=True, extra=_about(judged.ingestion))
            continue
        for (position, judged), outcomes in zip(group.items(), committed, strict=True):
            answers[position] = protocol.answer(*judged, outcomes)
        if log.isEnabledFor(logging.INFO):
            log_each(log, "Committed a batch.", list(map(_summary, group.values(), committed)))
    return answers


def _about(ingestion: Ingestion) -> dict[str, object]:
    return {"ingestion_id": uuid_text(ingestion["ingestion_id"]), "application_id": ingestion["application_id"]}


def _summary(judged: Judged, outcomes: list[Outcome]) -> dict[str, object]:
    stored, duplicates = outcomes.count(NEW), outcomes.count(DUPLICATE)
    summary = _about(judged.ingestion) | {"stored": stored, "duplicate": duplicates}
    if stored + duplicates < len(outcomes):
        summary |= Counter(outcome.code.value for outcome in outcomes if isinstance(outcome, Rejection))
    return summary


def _crashed(protocol: Protocol, ingestion: Ingestion, item: bytes) -> Verdict:
    try:
        verdict = protocol.identify(ingestion, item)
    except Exception:
        verdict = Verdict(actor_id=ingestion["actor_id"])
    verdict.rejection = OUR_FAULT
    return verdict
