"""The drone routes. With MQTT, they are three ways into one ledger."""

from flask import Blueprint, Response, request

from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_BATCH_BYTES, MAX_FRAMES_PER_REQUEST, MAX_ID_BYTES
from ackord.contract.routes import DRONE_FRAMES, DRONE_SESSIONS, DRONE_WEBSOCKET
from app.drone_socket import converse
from app.requests import Committed, bearer_token, current_services, json_response, read_body, read_document, sender_of
from app.websocket import WebSocket
from core.drone.ingest import bundle_of
from core.drone.rules import item_for
from core.drone.sessions import SessionSchema, open_session
from core.errors import Refused
from core.identity.principal import ASSET
from core.wire import encode, split_list

routes = Blueprint("drone", __name__)

_SESSION = SessionSchema()


@routes.post(DRONE_SESSIONS)
def sessions() -> Response:
    services, asset_uuid = current_services(), _asset()
    services.rate_limiter.count_request(ASSET, asset_uuid)
    key = request.headers.get("Idempotency-Key", "").strip()
    if not (0 < len(key) <= MAX_ID_BYTES and key.isprintable()):
        raise Refused(RequestCode.INVALID_REQUEST, f"Idempotency-Key must have 1 to {MAX_ID_BYTES} characters.")
    body = read_document(request.environ, _SESSION)
    session_uuid, created = open_session(
        services.database, asset_uuid, key, body["started_at"], body["first_sequence_number"]
    )
    return json_response(encode({"session_uuid": session_uuid}), 201 if created else 200)


@routes.post(DRONE_FRAMES)
def frames() -> Response:
    """Its only limit of rate is the sender's fair share: an autopilot may post each frame alone, 50 times a second."""
    services, asset_uuid = current_services(), _asset()
    messages, _ = split_list(read_body(request.environ, MAX_BATCH_BYTES))
    if len(messages) > MAX_FRAMES_PER_REQUEST:
        raise Refused(RequestCode.REQUEST_TOO_LARGE, f"A request may have {MAX_FRAMES_PER_REQUEST} messages.")
    bundle = bundle_of([item_for(asset_uuid, message) for message in messages])
    return Committed(services.caller.submit(sender_of(request.environ), bundle))


@routes.get(DRONE_WEBSOCKET, websocket=True)
def websocket() -> Response:
    services = current_services()
    services.rate_limiter.count_request(ASSET, _asset())
    services.ack_relay.wait_until_listening()
    converse(WebSocket(request), services, _asset, sender_of(request.environ))
    return Response()


def _asset() -> str:
    return current_services().authenticator.authenticate(bearer_token(request.environ), ASSET).id
