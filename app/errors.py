"""One shape for every error answer. A fault of ours is a 503, because clients keep their events on that."""

import logging
from datetime import UTC, datetime

from flask import Flask, Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from ackord.contract.codes import RequestCode
from ackord.contract.documents import format_time
from app.requests import json_response
from core.errors import Refused, Unavailable
from core.wire import encode

log = logging.getLogger("ackord.web")

_HTTP_CODES = {404: RequestCode.NOT_FOUND, 405: RequestCode.METHOD_NOT_ALLOWED, 413: RequestCode.REQUEST_TOO_LARGE}


def handle_errors(app: Flask) -> None:
    app.register_error_handler(Refused, _refused)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _fault)


def _refused(error: Refused) -> Response:
    code = error.code
    if error.__cause__:
        log.warning("Answered %d.", code.status, exc_info=error)
    problem = {"code": code, "message": str(error), "retryable": code.retryable}
    response = json_response(encode({"error": problem, "server_time": format_time(datetime.now(UTC))}), code.status)
    if error.retry_after:
        response.headers["Retry-After"] = str(error.retry_after)
    if code is RequestCode.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _http_error(error: HTTPException) -> Response:
    response = _refused(Refused(_HTTP_CODES.get(error.code or 400, RequestCode.MALFORMED_REQUEST), f"{error.name}."))
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
    return response


def _fault(error: Exception) -> Response:
    log.error("A request failed.", exc_info=error)
    return _refused(Unavailable("The request could not be handled."))
