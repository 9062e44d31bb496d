"""Reads a request's token and body, within limits of size and time."""

from collections.abc import Callable
from typing import Any

from flask import Response, current_app
from marshmallow import Schema, ValidationError

from ackord.contract.codes import RequestCode
from app.encodings import decompressed
from core.errors import Refused, Unavailable
from core.identity.tokens import unauthenticated
from core.schemas import Json
from core.schemas.contracts import first_problem
from core.services import Services
from core.wire import parse_message

Environ = dict[str, Any]

_MAX_DOCUMENT_BYTES = 16 * 1024


def current_services() -> Services:
    services: Services = current_app.extensions["ackord"]
    return services


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, content_type="application/json")


class Committed(Response):
    """The answer to a POST of events. It has none of the special cases that sending a response looks for."""

    def __init__(self, body: bytes) -> None:
        self._body = body

    def __call__(self, environ: Any, start_response: Any) -> list[bytes]:
        start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(self._body)))])
        return [self._body]


def bearer_token(environ: Environ, otherwise: Callable[[], str | None] = lambda: None) -> str:
    scheme, _, credentials = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if token := (scheme.lower() == "bearer" and credentials.strip()) or otherwise():
        return str(token)
    raise unauthenticated("The request has no `Authorization: Bearer` token.")


def sender_of(environ: Environ) -> str:
    """Tells senders apart for a fair share, without the cost of checking a token."""
    sender: str = environ.get("HTTP_AUTHORIZATION") or environ["QUERY_STRING"]
    return sender


def read_body(environ: Environ, max_bytes: int) -> bytes:
    if int(environ.get("CONTENT_LENGTH", 0)) <= max_bytes:
        try:
            body: bytes = environ["wsgi.input"].read(max_bytes + 1)
        except OSError:
            raise Unavailable("The body did not arrive whole and in time.") from None
        if len(body) <= max_bytes:
            body = decompressed(body, environ.get("HTTP_CONTENT_ENCODING", ""), max_bytes + 1)
        if len(body) <= max_bytes:
            return body
    raise Refused(RequestCode.REQUEST_TOO_LARGE, f"The body is over {max_bytes} bytes.")


def read_document(environ: Environ, schema: Schema) -> Json:
    """For the small bodies that hold no events."""
    body = read_body(environ, _MAX_DOCUMENT_BYTES)
    return loaded(schema, parse_message(body))


def loaded(schema: Schema, given: Any) -> Json:
    try:
        document: Json = schema.load(given)
    except ValidationError as error:
        raise Refused(RequestCode.INVALID_REQUEST, first_problem(error)) from None
    return document
