"""The two mobile routes."""

from flask import Blueprint, Response, request

from ackord.contract.limits import MAX_BATCH_BYTES
from ackord.contract.routes import MOBILE_EVENTS
from app.requests import Committed, bearer_token, current_services, read_body, sender_of
from core.intake.model import new_ingestion
from core.mobile.batch import check_clock, read_batch
from core.queue.bundle import Bundle
from core.queue.names import STORE_EVENTS, VALIDATE_EVENT

routes = Blueprint("mobile", __name__)


def submit(principal_type: str) -> Response:
    services, environ = current_services(), request.environ
    principal = services.authenticator.authenticate(bearer_token(environ), principal_type)
    services.rate_limiter.count_request(principal.type, principal.id)
    batch = read_batch(read_body(environ, MAX_BATCH_BYTES))
    services.catalogs.check_application(batch.application_id, principal.type)

    ingestion = new_ingestion("mobile", batch.application_id, principal.type)
    check_clock(batch, ingestion["received_at"])
    ingestion["actor_id"], ingestion["vendor_id"] = principal.id, principal.vendor_id
    ingestion["batch_id"], ingestion["sent_at"] = batch.batch_id, batch.sent_at
    bundle = Bundle(VALIDATE_EVENT, STORE_EVENTS, ingestion, batch.events)
    return Committed(services.caller.submit(sender_of(environ), bundle))


for _type, _path in MOBILE_EVENTS.items():
    routes.add_url_rule(_path, _type, lambda principal_type=_type: submit(principal_type), methods=["POST"])
