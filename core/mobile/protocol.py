"""The mobile protocol's place in the pipeline, and its answer."""

from datetime import UTC, datetime

import msgspec

from ackord.contract.codes import Code, Rejection
from ackord.contract.documents import format_time
from core.intake.model import DUPLICATE, Ingestion, Outcome, Protocol, Verdict
from core.mobile.rules import COLUMNS, identify
from core.schemas import Json, uuid_text
from core.wire import encode


class _Accepted(msgspec.Struct, gc=False):
    index: int
    event_id: str
    duplicate: bool


def answer(ingestion: Ingestion, verdicts: list[Verdict], outcomes: list[Outcome]) -> bytes:
    accepted: list[_Accepted] = []
    rejected: list[Json] = []
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Rejection):
            reason = {"code": outcome.code, "message": outcome.message, "retryable": outcome.code.retryable}
            rejected.append({"index": index, "event_id": verdicts[index].label, **reason})
        else:
            accepted.append(_Accepted(index, verdicts[index].label, outcome is DUPLICATE))
    return encode(
        {
            "batch_id": ingestion["batch_id"],
            "ingestion_id": uuid_text(ingestion["ingestion_id"]),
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
