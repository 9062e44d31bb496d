"""Reaches the store without the queue."""

from core.intake.model import Judged, Stored, new_ingestion
from core.intake.store import EventStore
from core.mobile.protocol import MOBILE
from core.mobile.rules import judge
from tests.support.events import dump


def judged(services, user, events, **changes):
    ingestion = new_ingestion("mobile", "consumer-app", "user") | {"actor_id": user} | changes
    return Judged(ingestion, [judge(ingestion, dump(event), services.catalogs.known) for event in events])


def commit(services, *group):
    committed = EventStore(services, MOBILE).commit(list(group))
    return [[o.value if isinstance(o, Stored) else o.code.value for o in outcomes] for outcomes in committed]


def count(services, table):
    return services.database.value(f"SELECT count(*) FROM analytics_intake.{table}")
