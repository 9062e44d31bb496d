"""What every page of the console shares."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from flask import Blueprint, Response, render_template

from ackord.contract.codes import Code
from core.errors import Refused

routes = Blueprint("console", __name__, url_prefix="/console", template_folder="templates", static_folder="static")

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@routes.after_request
def protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


@routes.errorhandler(Refused)
def explain(error: Refused) -> tuple[str, int]:
    return render_template("problem.html", message=str(error)), error.code.status


@routes.app_template_filter()
def number(value: int | float | Decimal) -> str:
    return f"{value:,.0f}" if isinstance(value, float) else f"{int(value):,}"


@routes.app_template_filter()
def utc(moment: datetime, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return moment.astimezone(UTC).strftime(pattern)


@routes.app_template_filter()
def ago(moment: datetime) -> str:
    seconds = max(0, (datetime.now(UTC) - moment).total_seconds())
    length, unit = next((unit for unit in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= unit[0]), (1, "s"))
    return f"{int(seconds // length)} {unit} ago"


@routes.app_template_filter()
def advice(code: str) -> str:
    return next((known.advice for known in Code if known == code), "")


@routes.app_template_filter()
def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
