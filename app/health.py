from flask import Blueprint

from app.requests import current_services
from core.queue.bundle import Bundle
from core.queue.names import PING

routes = Blueprint("health", __name__)


@routes.get("/healthz")
def alive() -> dict[str, str]:
    return {"status": "alive"}


@routes.get("/readyz")
def ready() -> dict[str, str]:
    """Takes the road that a batch takes: through Redis to a worker, which asks PostgreSQL.

    It is let in under overload too, or a load balancer would take out every web process at the worst moment.
    """
    current_services().caller.call(Bundle("", PING, None, []))
    return {"status": "ready"}
