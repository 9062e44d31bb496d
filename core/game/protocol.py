"""The game protocol's place in the pipeline, and its JSON-RPC answers."""

from typing import Any, NamedTuple

import msgspec

from ackord.contract.codes import Rejection, RequestCode
from ackord.contract.limits import MAX_GAME_CALLS, MAX_ID_BYTES
from core.errors import Refused
from core.game.rules import COLUMNS, INVALID_REQUEST, METHOD_NOT_FOUND, identify
from core.intake.model import Ingestion, Outcome, Protocol, Stored, Verdict
from core.queue.bundle import Answer
from core.schemas import Json
from core.wire import encode, parse, split_list

PARSE_ERROR = -32700

_STANDARD_MESSAGES = {
    PARSE_ERROR: "Parse error",
    INVALID_REQUEST: "Invalid Request",
    METHOD_NOT_FOUND: "Method not found",
}
_RESULTS = {outcome: msgspec.Raw(encode({"duplicate": outcome is Stored.DUPLICATE})) for outcome in Stored}


class Calls(NamedTuple):
    items: list[bytes]
    is_batch: bool


class _Params(msgspec.Struct, gc=False):
    params: tuple[msgspec.Raw, msgspec.Raw, msgspec.Raw, msgspec.Raw, msgspec.Raw, msgspec.Raw, msgspec.Raw]


_params_of = msgspec.json.Decoder(_Params).decode


def read_calls(body: bytes) -> Calls:
    calls = Calls(*split_list(body))
    if len(calls.items) > MAX_GAME_CALLS:
        raise Refused(RequestCode.REQUEST_TOO_LARGE, f"A batch may have {MAX_GAME_CALLS} calls.")
    return calls


def players_in(calls: Calls) -> set[str]:
    """For rate limits. Calls that name nobody share one allowance."""
    spellings = set()
    for call in calls.items:
        try:
            spellings.add(bytes(_params_of(call).params[5]))
        except (msgspec.ValidationError, RecursionError):
            spellings.add(b"null")
    return {str(parse(spelling)) if len(spelling) <= 6 * MAX_ID_BYTES else "None" for spelling in spellings}


def standard_error(code: int, call_id: Any = None) -> Json:
    return {"jsonrpc": "2.0", "error": {"code": code, "message": _STANDARD_MESSAGES[code]}, "id": call_id}


def answer(ingestion: Ingestion, verdicts: list[Verdict], outcomes: list[Outcome]) -> Answer:
    """Always a list. None fails the request as a whole, since a simple sender deletes its batch on any 200."""
    responses = []
    for verdict, outcome in zip(verdicts, outcomes, strict=True):
        if isinstance(outcome, Rejection) and outcome.code.retryable:
            return None
        expects_answer, call_id, error = verdict.label
        if not expects_answer:
            continue
        if not isinstance(outcome, Rejection):
            responses.append({"jsonrpc": "2.0", "result": _RESULTS[outcome], "id": call_id})
        elif error in _STANDARD_MESSAGES:
            responses.append(standard_error(error, call_id))
        else:
            problem = {"code": error, "message": outcome.message, "data": {"code": outcome.code, "retryable": False}}
            responses.append({"jsonrpc": "2.0", "error": problem, "id": call_id})
    return encode(responses) if responses else b""


GAME = Protocol(name="game", columns=COLUMNS, repeat_in_batch=None, identify=identify, answer=answer)
