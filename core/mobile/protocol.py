"""The mobile protocol's place in the pipeline, and its answer."""

import uuid
from datetime import UTC, datetime

from ackord.contract.codes import Code, Rejection
from ackord.contract.documents import format_time
from core.intake.model import Ingestion, Outcome, Protocol, Stored, Verdict
from core.mobile.rules import COLUMNS, identify
from core.schemas import Json
from core.wire import encode


def answer(ingestion: Ingestion, verdicts: list[Verdict], outcomes: list[Outcome]) -> bytes:
    accepted: list[Json] = []
    rejected: list[Json] = []
    for index, (verdict, outcome) in enumerate(zip(verdicts, outcomes, strict=True)):
        if isinstance(outcome, Rejection):
            reason = {"code": outcome.code, "message": outcome.message, "retryable": outcome.code.retryable}
            rejected.append({"index": index, "event_id": verdict.label, **reason})
        else:
            accepted.append({"index": index, "event_id": verdict.label, "duplicate": outcome is Stored.DUPLICATE})
    return encode(
        {
            "batch_id": ingestion["batch_id"],
            "ingestion_id": uuid.UUID(bytes=ingestion["ingestion_id"]),
            "server_time": format_time(datetime.now(UTC)),
            "accepted": accepted,
            "rejected": rejected,
        }
    )


MOBILE = Protocol(
    name="mobile",
    columns=COLUMNS,
    repeat_in_batch=Rejection(Code.DUPLICATE_IN_BATCH, "event_id occurs earlier in this batch"),
    identify=identify,
    answer=answer,
)
