"""`/metrics`, behind an operator token."""

import time
from collections.abc import Iterable
from typing import Any

from flask import Blueprint, Flask, Response, current_app, request
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from app.operators import operator_with, require_unlimited
from app.requests import bearer_token, current_services
from core.insight.metrics import Metrics
from core.insight.request_counts import RequestCounts
from core.services import Services

routes = Blueprint("metrics", __name__)

_ROUTES = {"mobile": "mobile", "vendor": "mobile", "game": "game", "drone": "drone", "feed": "feed"}


@routes.get("/metrics")
def metrics() -> Response:
    require_unlimited(operator_with(bearer_token(request.environ)))
    collector = Metrics(current_services(), current_app.extensions["request_counts"])
    return Response(generate_latest(collector), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def count_requests(app: Flask, services: Services) -> None:
    counts = app.extensions["request_counts"] = RequestCounts(services.redis)
    inner = app.wsgi_app

    def counted(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        began = time.monotonic()

        def start(status: str, *rest: Any) -> Any:
            if route := _ROUTES.get(environ["PATH_INFO"].removeprefix("/api/").partition("/")[0]):
                counts.add(route, int(status[:3]), time.monotonic() - began)
            return start_response(status, *rest)

        return inner(environ, start)

    app.wsgi_app = counted  # type: ignore[method-assign]
