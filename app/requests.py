"""Reads a request's token and body, within limits of size and time."""

from collections.abc import Callable
from typing import Any

import gevent
from flask import Request, Response, current_app
from marshmallow import Schema, ValidationError
from werkzeug.exceptions import ClientDisconnected

from ackord.contract.codes import RequestCode
from app.encodings import decompressed
from core.contracts import first_problem
from core.errors import Refused, Unavailable
from core.identity.tokens import unauthenticated
from core.schemas import Json
from core.services import Services
from core.wire import parse_message

_LOOKUP_SECONDS = 5
_MAX_DOCUMENT_BYTES = 16 * 1024


def current_services() -> Services:
    services: Services = current_app.extensions["ackord"]
    return services


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, content_type="application/json")


def bearer_token(request: Request, otherwise: Callable[[], str | None] = lambda: None) -> str:
    scheme, _, credentials = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if token := (scheme.lower() == "bearer" and credentials.strip()) or otherwise():
        return str(token)
    raise unauthenticated("The request has no `Authorization: Bearer` token.")


def promptly() -> gevent.Timeout:
    """Bounds a lookup, for a server that has frozen without closing its connections."""
    return gevent.Timeout(_LOOKUP_SECONDS, Unavailable("A server that we depend on does not answer."))


def read_body(request: Request, max_bytes: int, timeout: float) -> bytes:
    too_large = Refused(RequestCode.REQUEST_TOO_LARGE, f"The body is over {max_bytes} bytes.")
    cut_off = Unavailable("The body did not arrive whole and in time.")
    declared = request.content_length
    if declared is not None and declared > max_bytes:
        raise too_large
    try:
        with gevent.Timeout(timeout, cut_off):
            body = request.stream.read(max_bytes + 1)
    except (OSError, ClientDisconnected):
        raise cut_off from None
    if declared is not None and len(body) < declared:
        raise cut_off
    if len(body) <= max_bytes:
        body = decompressed(body, request.environ.get("HTTP_CONTENT_ENCODING", ""), max_bytes + 1)
    if len(body) > max_bytes:
        raise too_large
    return body


def read_document(request: Request, schema: Schema) -> Json:
    """For the small bodies that hold no events."""
    body = read_body(request, _MAX_DOCUMENT_BYTES, current_services().settings.body_timeout)
    return loaded(schema, parse_message(body))


def loaded(schema: Schema, given: Any) -> Json:
    try:
        document: Json = schema.load(given)
    except ValidationError as error:
        raise Refused(RequestCode.INVALID_REQUEST, first_problem(error)) from None
    return document
