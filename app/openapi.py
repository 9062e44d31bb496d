"""The OpenAPI document. Its requests are the very schemas that validate them."""

from functools import cache
from importlib.metadata import version

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Blueprint, Response

from ackord.contract import routes as paths
from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_FRAMES_PER_REQUEST, MAX_GAME_CALLS, MAX_ID_BYTES
from app import answer_schemas as answers
from app.feed import FEED
from app.requests import json_response
from core.drone.rules import ADAPTER_STATUS, FRAME, SOURCE_GAP
from core.drone.sessions import SessionSchema
from core.game.diagnostics import DiagnosticsSchema
from core.game.rules import PARAMS
from core.mobile.batch import BatchSchema
from core.operations.datasets import DATASETS
from core.operations.feed import PageRequest
from core.schemas import Json
from core.wire import encode

routes = Blueprint("openapi", __name__)

_CALL = {
    "type": "object",
    "required": ["jsonrpc", "method", "params"],
    "properties": {
        "jsonrpc": {"const": "2.0"},
        "method": {"const": "tracking"},
        "params": PARAMS.document,
        "id": answers.CALL_ID,
    },
}
_DRONE_MESSAGE = {"anyOf": [schema.document for schema in (FRAME, SOURCE_GAP, ADAPTER_STATUS)]}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": True,
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_ID_BYTES},
}
_DATASET = {"name": "dataset", "in": "path", "required": True, "schema": {"enum": list(DATASETS)}}
_GAME_SECURITY: list[Json] = [{"bearer": []}, {"gameKey": []}]


@routes.get("/openapi.json")
def openapi() -> Response:
    return json_response(encode(document()))


@cache
def document() -> Json:
    about = "An acknowledgement means committed in PostgreSQL, exactly once. Bodies may be gzipped. Each event is "
    about += "judged alone, so one that breaks its schema is rejected within a 200."
    spec = APISpec(
        "Ackord",
        version("ackord-server"),
        "3.1.0",
        [MarshmallowPlugin()],
        info={"description": about},
        security=[{"bearer": []}],
    )
    spec.components.security_scheme("bearer", {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"})
    spec.components.security_scheme("gameKey", {"type": "apiKey", "in": "query", "name": "key"})
    for name, schema in answers.COMPONENTS.items():
        spec.components.schema(name, schema)
    for path, method, operation in _operations():
        spec.path(path, operations={method: operation})
    return spec.to_dict()


def _operations() -> list[tuple[str, str, Json]]:
    mobile = [
        (
            path,
            "post",
            _operation(
                f"submit_{principal}_events", f"Events of a {principal}", BatchSchema, {200: "BatchAnswer"}, 413, 429
            ),
        )
        for principal, path in paths.MOBILE_EVENTS.items()
    ]
    rpc = _operation("track", "JSON-RPC calls of a game", _one_or_many(_CALL, MAX_GAME_CALLS), {200: "RpcAnswer"}, 413)
    rpc["responses"]["200"]["description"] = "Committed. The body is empty if there were only notifications."
    rpc["responses"]["200"]["content"]["text/plain"] = {"schema": {"type": "string", "maxLength": 0}}
    config = _operation("get_game_config", "What a game should block or sample", None, {200: "GameConfig"})
    config["responses"]["304"] = {"description": "The ETag in If-None-Match is current."}
    diagnostics = _operation("report_diagnostics", "A device's counts", DiagnosticsSchema, {200: "Recorded"}, 413)
    session = _operation(
        "open_session",
        "Make or recover a flight's session",
        SessionSchema,
        {200: "FlightSession", 201: "FlightSession"},
        409,
        413,
        429,
    )
    frames = _operation(
        "submit_frames",
        "Frames, gaps and statuses",
        _one_or_many(_DRONE_MESSAGE, MAX_FRAMES_PER_REQUEST),
        {200: "FramesAnswer"},
        413,
    )
    feed = _operation("read_feed", "Stored rows, in an order that skips none", None, {200: "FeedPage"}, 404)
    health = {"security": [], "responses": {"200": _answer("Yes.", "Health"), "503": _error(503)}}
    return [
        *mobile,
        (paths.GAME_RPC, "post", rpc | {"security": _GAME_SECURITY}),
        (paths.GAME_CONFIG, "get", config | {"security": _GAME_SECURITY}),
        (paths.GAME_DIAGNOSTICS, "post", diagnostics | {"security": _GAME_SECURITY}),
        (paths.DRONE_SESSIONS, "post", session | {"parameters": [_KEY]}),
        (paths.DRONE_FRAMES, "post", frames),
        (FEED + "{dataset}", "get", feed | {"parameters": [_DATASET, {"in": "query", "schema": PageRequest}]}),
        ("/healthz", "get", health | {"operationId": "is_alive", "summary": "Whether this web process is alive"}),
        (
            "/readyz",
            "get",
            health | {"operationId": "is_ready", "summary": "Whether PostgreSQL, Redis and a worker answer"},
        ),
    ]


def _operation(name: str, summary: str, body: object, successes: dict[int, str], *errors: int) -> Json:
    responses = {str(status): _answer("Done.", schema) for status, schema in successes.items()}
    responses |= {str(status): _error(status) for status in sorted({400, 401, 403, 503, *errors})}
    operation = {"operationId": name, "summary": summary, "responses": responses}
    return operation | (
        {"requestBody": {"required": True, "content": {"application/json": {"schema": body}}}} if body else {}
    )


def _one_or_many(schema: Json, most: int) -> Json:
    return {"anyOf": [schema, {"type": "array", "items": schema, "maxItems": most}]}


def _answer(description: str, schema: str) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _error(status: int) -> Json:
    answer = _answer(" ".join(f"`{code}`: {code.advice}" for code in RequestCode if code.status == status), "Error")
    retry_after = {"Retry-After": {"required": True, "schema": {"type": "integer"}, "description": "Seconds."}}
    return answer | ({"headers": retry_after} if status in (429, 503) else {})
