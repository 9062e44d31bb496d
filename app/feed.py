"""The feed for downstream consumers."""

from flask import Blueprint, Response, request

from app.operators import operator_with, require_unlimited
from app.requests import bearer_token, current_services, json_response, loaded
from core.operations.datasets import DATASETS, FRAMES
from core.operations.feed import PageRequest, page

routes = Blueprint("feed", __name__)

FEED = "/api/feed/v1/"
_PAGE_REQUEST = PageRequest()


@routes.get(f"{FEED}<any({', '.join(map(repr, DATASETS))}):name>")
def feed(name: str) -> Response:
    operator, dataset = operator_with(bearer_token(request.environ)), DATASETS[name]
    if dataset is not FRAMES:
        require_unlimited(operator)
    wanted = loaded(_PAGE_REQUEST, request.args.to_dict())
    return json_response(
        page(current_services().database, dataset, wanted["cursor"], wanted["limit"], operator.organisation)
    )
