"""The token travels in a cookie, and is checked on every request, so revoking it signs its holder out."""

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.console.blueprint import routes
from app.operators import operator_with
from app.requests import bearer_token
from core.errors import Refused

_COOKIE = "ackord_operator"
_OPEN = {"console.sign_in", "console.sign_out", "console.static"}


@routes.before_request
def require_operator() -> ResponseReturnValue | None:
    request.max_content_length = 16 * 1024
    if request.endpoint in _OPEN:
        return None
    try:
        g.operator = operator_with(bearer_token(request.environ, otherwise=lambda: request.cookies.get(_COOKIE)))
    except Refused as error:
        return _form(error, explained=_COOKIE in request.cookies)
    return None


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if not (token := request.values.get("token", "").strip()):
        return render_template("sign_in.html")
    try:
        operator_with(token)
    except Refused as error:
        return _form(error, explained=True)
    response = redirect(url_for(".overview"), 303)
    response.set_cookie(_COOKIE, token, path=routes.url_prefix, httponly=True, samesite="Lax", secure=request.is_secure)
    return response


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    response = redirect(url_for(".sign_in"), 303)
    response.delete_cookie(_COOKIE, path=routes.url_prefix)
    return response


def _form(error: Refused, *, explained: bool) -> ResponseReturnValue:
    if error.code.retryable:
        raise error
    return render_template("sign_in.html", message=str(error) if explained else None), 401
