"""What the routes answer, for the OpenAPI document."""

from ackord.contract.codes import Code, RequestCode
from core.schemas import UUID, Json, nullable

CALL_ID: Json = {"type": ["string", "number", "null"]}

_TEXT, _FLAG, _INTEGER = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "format": "int64"}
_TIME = {"type": "string", "format": "date-time"}
_CODE = {"type": "string", "enum": [code.value for code in Code]}


def _object(**properties: object) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


_RPC_ERROR = _object(code=_INTEGER, message=_TEXT)
_RPC_ERROR["properties"]["data"] = _object(code=_CODE, retryable={"const": False})
_RPC_RESPONSE = {
    "oneOf": [
        _object(jsonrpc={"const": "2.0"}, id=CALL_ID, result=_object(duplicate=_FLAG)),
        _object(jsonrpc={"const": "2.0"}, id=CALL_ID, error=_RPC_ERROR),
    ]
}
_ACK = _object(
    type={"const": "telemetry_ack"},
    schema_version=_INTEGER,
    session_uuid=UUID,
    highest_contiguous_sequence=_INTEGER,
    committed_at=_TIME,
)

COMPONENTS: dict[str, Json] = {
    "Error": _object(
        error=_object(
            code={"type": "string", "enum": [code.value for code in RequestCode]}, message=_TEXT, retryable=_FLAG
        ),
        server_time=_TIME,
    ),
    "BatchAnswer": _object(
        batch_id=UUID,
        ingestion_id=UUID,
        server_time=_TIME,
        accepted=_list(_object(index=_INTEGER, event_id=UUID, duplicate=_FLAG)),
        rejected=_list(_object(index=_INTEGER, event_id=nullable(UUID), code=_CODE, message=_TEXT, retryable=_FLAG)),
    ),
    "RpcAnswer": {"oneOf": [_RPC_RESPONSE, _list(_RPC_RESPONSE)]},
    "GameConfig": _object(
        blocked=_list(_INTEGER), sample_rates={"type": "object", "additionalProperties": {"type": "number"}}
    ),
    "Recorded": _object(recorded={"const": True}),
    "FlightSession": _object(session_uuid=UUID),
    "FramesAnswer": _object(acks=_list(_ACK), unattributed=_INTEGER),
    "FeedPage": _object(items=_list({"type": "object"}), cursor=_TEXT, has_more=_FLAG),
    "Health": _object(status=_TEXT),
}
