"""The batch and rejection rows that record an ingestion."""

from ackord.contract.codes import Rejection
from core.database.arrays import smallint_array
from core.database.statements import Row
from core.intake.model import DUPLICATE, NEW, Judged, Outcome
from core.intake.settle import ERASED, Facts
from core.schemas import uuid_bytes

BATCH_COLUMNS = {
    "ingestion_id": "bytea",
    "batch_id": "bytea",
    "application_id": "text",
    "actor_type": "text",
    "actor_id": "text",
    "sent_at": "timestamptz",
    "received_at": "timestamptz",
    "submitted_count": "int4",
    "accepted_count": "int4",
    "duplicate_count": "int4",
    "rejected_count": "int4",
    "duplicate_indexes": "bytea",
}
REJECTION_COLUMNS = {
    "ingestion_id": "bytea",
    "event_index": "int2",
    "batch_id": "bytea",
    "event_id": "bytea",
    "application_id": "text",
    "actor_type": "text",
    "actor_id": "text",
    "event_type": "text",
    "app_version": "text",
    "session_id": "text",
    "client_sequence": "int8",
    "code": "text",
    "message": "text",
    "retryable": "bool",
    "rejected_at": "timestamptz",
}


def record(judged: Judged, outcomes: list[Outcome], facts: Facts) -> tuple[Row, list[Row]]:
    """An erased person is named again only by a batch that stores something new of theirs."""
    ingestion, verdicts = judged
    ingestion_id, received_at = ingestion["ingestion_id"], ingestion["received_at"]
    application_id, actor_type = ingestion["application_id"], ingestion["actor_type"]
    batch_id = uuid_bytes(ingestion["batch_id"]) if ingestion["batch_id"] else None

    actors = {verdict.actor_id for verdict in verdicts if verdict.actor_id}
    nameable = {actor_id for actor_id in actors if (actor_type, actor_id) not in facts.erased_until}
    if nameable != actors:
        nameable |= {v.actor_id for v, o in zip(verdicts, outcomes, strict=True) if v.actor_id and o is NEW}

    duplicates, rejections = [], []
    for index, outcome in enumerate(outcomes) if outcomes.count(NEW) < len(outcomes) else ():
        if outcome is DUPLICATE:
            duplicates.append(index)
        elif isinstance(outcome, Rejection):
            verdict = verdicts[index]
            erased = outcome is ERASED or ((actor_type, verdict.actor_id), verdict.session_id) in facts.erased_sessions
            named = verdict.actor_id in nameable and not erased
            rejections.append(
                (
                    *(ingestion_id, index, batch_id, verdict.event_id, application_id, actor_type),
                    verdict.actor_id if named else None,
                    *(verdict.event_type, verdict.app_version),
                    *((verdict.session_id, verdict.sequence) if named else (None, None)),
                    *(outcome.code.value, outcome.message, outcome.code.retryable, received_at),
                )
            )
    sole_actor = nameable.pop() if len(actors) == len(nameable) == 1 else None
    accepted = len(outcomes) - len(duplicates) - len(rejections)
    batch = (
        *(ingestion_id, batch_id, application_id, actor_type, sole_actor, ingestion["sent_at"], received_at),
        *(len(outcomes), accepted, len(duplicates), len(rejections), smallint_array(duplicates)),
    )
    return batch, rejections
