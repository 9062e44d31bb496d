"""The game routes.

A simple sender deletes its batch on any 200 or 4xx, so every temporary condition here is a 503.
"""

from cachetools import TTLCache
from flask import Blueprint, Response, request

from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_GAME_BATCH_BYTES
from ackord.contract.routes import GAME_CONFIG, GAME_DIAGNOSTICS, GAME_RPC
from app.requests import Committed, bearer_token, current_services, json_response, read_body, read_document, sender_of
from core.errors import Refused
from core.game.diagnostics import DiagnosticsSchema, save_diagnostics
from core.game.protocol import PARSE_ERROR, players_in, read_calls, standard_error
from core.game.rules import INVALID_REQUEST
from core.game.sampling import client_config
from core.identity.principal import GAME, PLAYER
from core.intake.model import new_ingestion
from core.queue.bundle import Bundle
from core.queue.names import STORE_EVENTS, VALIDATE_CALL
from core.wire import NotJson, encode

routes = Blueprint("game", __name__)

_DIAGNOSTICS = DiagnosticsSchema()
_configs: TTLCache[str, bytes] = TTLCache(1000, ttl=1)


@routes.post(GAME_RPC)
def rpc() -> Response:
    services, application_id = current_services(), _game()
    try:
        calls = read_calls(read_body(request.environ, MAX_GAME_BATCH_BYTES))
    except NotJson:
        return json_response(encode(standard_error(PARSE_ERROR)))
    if not calls.items:
        return json_response(encode(standard_error(INVALID_REQUEST)))
    _count_request(application_id, players_in(calls))
    bundle = Bundle(VALIDATE_CALL, STORE_EVENTS, new_ingestion("game", application_id, PLAYER), calls.items)
    responses = services.caller.submit(sender_of(request.environ), bundle)
    if not responses:  # notifications alone; a 204 would look like a refusal to a simple sender
        return Response(content_type="text/plain")
    return Committed(responses if calls.is_batch else responses[1:-1])


@routes.get(GAME_CONFIG)
def config() -> Response:
    application_id = _game()
    if (body := _configs.get(application_id)) is None:
        body = _configs[application_id] = encode(client_config(current_services().database, application_id))
    response = json_response(body)
    response.add_etag()
    response.headers["Cache-Control"] = "private, no-cache"
    response.make_conditional(request)
    return response


@routes.post(GAME_DIAGNOSTICS)
def diagnostics() -> Response:
    application_id = _game()
    report = read_document(request.environ, _DIAGNOSTICS)
    _count_request(application_id, {report["device_id"]})
    save_diagnostics(current_services().database, application_id, report)
    return json_response(b'{"recorded":true}')


def _game() -> str:
    services = current_services()
    token = bearer_token(request.environ, otherwise=lambda: request.args.get("key"))
    application_id = services.authenticator.authenticate(token, GAME).id
    services.catalogs.check_application(application_id, GAME)
    return application_id


def _count_request(application_id: str, players: set[str]) -> None:
    """All players share the game's token, so each has an allowance of their own."""
    if seconds := current_services().rate_limiter.wait_for((application_id, player) for player in players):
        raise Refused(RequestCode.UNAVAILABLE, "A player has sent too many requests.", retry_after=seconds)
