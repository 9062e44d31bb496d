"""How long each kind of data is kept."""

import time
from datetime import datetime, timedelta
from functools import partial

from core.database import Database
from core.database.locks import hold_intake
from core.operations.datasets import DATASETS, FRAMES
from core.operations.deletion import Step, delete_some, gently, retire_some
from core.services import Services

# These are for finding faults, and are never kept for ever.
BOUNDED = {
    "rejections": {
        "mobile_event_rejections": "rejected_at",
        "game_event_rejections": "rejected_at",
        "game_devices": "reported_at",
    },
    "audit": {"frame_audit": "received_at"},
}
# No intake transaction lives this long, so older rows cannot be racing with one.
_SETTLED = timedelta(minutes=10)


def periods(database: Database) -> dict[str, timedelta | None]:
    return dict(database.rows("SELECT kind, period FROM analytics_intake.retention ORDER BY kind"))


def set_period(database: Database, kind: str, period: timedelta | None) -> None:
    database.rows("UPDATE analytics_intake.retention SET period = %s WHERE kind = %s", [period, kind])


def purge(services: Services, seconds: float) -> int:
    """Deletes what is past its period, for about this long. Tables take turns, so a large one starves none."""
    deadline, total = time.monotonic() + seconds, 0
    rows = services.database.rows(
        "SELECT kind, period, now() - period FROM analytics_intake.retention WHERE period IS NOT NULL"
    )
    runs = [gently(step) for kind, period, cutoff in rows for step in _steps(services, kind, period, cutoff)]
    while runs and time.monotonic() < deadline:
        if deleted := next(run := runs.pop(0), 0):
            total += deleted
            runs.append(run)
    return total


def _steps(services: Services, kind: str, period: timedelta, cutoff: datetime) -> list[Step]:
    def delete(table: str, column: str) -> int:
        with services.database.connection() as connection:
            oldest = f"{column} < %(cutoff)s ORDER BY {column}"
            return len(delete_some(connection, f"analytics_intake.{table}", oldest, {"cutoff": cutoff}))

    if kind in BOUNDED:
        return [partial(delete, table, column) for table, column in BOUNDED[kind].items()]
    dataset, condition = DATASETS[kind], "received_at < %(cutoff)s"
    if period < _SETTLED:
        with services.database.transaction() as connection:
            condition += f" AND feed_position < {hold_intake(connection)}"
    steps: list[Step] = [
        partial(retire_some, services, dataset, f"{condition} ORDER BY received_at", {"cutoff": cutoff})
    ]
    return steps if dataset is FRAMES else [*steps, partial(delete, f"{dataset.route}_event_batches", "received_at")]
