"""One shape for every error answer. A fault of ours is a 503, because clients keep their events on that."""

import logging
import random
from datetime import UTC, datetime
from http import HTTPStatus

from flask import Flask, Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from ackord.contract.codes import RequestCode
from ackord.contract.documents import format_time
from core.errors import Refused, Unavailable
from core.wire import encode

log = logging.getLogger("ackord.web")

# Clients that were refused together must not come back together.
_JITTER_SECONDS = 3
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_HTTP_CODES = {404: RequestCode.NOT_FOUND, 405: RequestCode.METHOD_NOT_ALLOWED, 413: RequestCode.REQUEST_TOO_LARGE}


def handle_errors(app: Flask) -> None:
    app.register_error_handler(Refused, _refused)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _fault)


def error_answer(error: Refused) -> tuple[str, list[tuple[str, str]], bytes]:
    """The status, the headers and the body."""
    code, headers = error.code, [("Content-Type", "application/json")]
    if error.retry_after:
        headers.append(("Retry-After", str(error.retry_after + random.randint(0, _JITTER_SECONDS))))
    if code is RequestCode.UNAUTHENTICATED:
        headers.append(("WWW-Authenticate", "Bearer"))
    problem = {"code": code, "message": str(error), "retryable": code.retryable}
    body = encode({"error": problem, "server_time": format_time(datetime.now(UTC))})
    return _STATUS_LINES[code.status], headers, body


def _refused(error: Refused) -> Response:
    if error.__cause__:
        log.warning("Answered %d.", error.code.status, exc_info=error)
    status, headers, body = error_answer(error)
    return Response(body, status, headers)


def _http_error(error: HTTPException) -> Response:
    response = _refused(Refused(_HTTP_CODES.get(error.code or 400, RequestCode.MALFORMED_REQUEST), f"{error.name}."))
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
    return response


def _fault(error: Exception) -> Response:
    log.error("A request failed.", exc_info=error)
    return _refused(Unavailable("The request could not be handled."))
