"""Deletes in small steps. An event's id stays behind, and a frame's ledger range, so no replay is stored again."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from core.database import Connection
from core.database.locks import hold_intake
from core.database.statements import copy_rows
from core.operations.datasets import FRAMES, Dataset, Selection
from core.services import Services

STEP_ROWS = 2000
# A step is followed by this many times its own length of rest, which leaves the database to the intake.
_REST = 5

Step = Callable[[], int]


def delete_some(
    connection: Connection, table: str, condition: str, values: dict[str, Any], returning: str = ""
) -> list[Any]:
    some = f"SELECT ctid FROM {table} WHERE {condition} LIMIT {STEP_ROWS} FOR UPDATE"
    return connection.execute(
        f"DELETE FROM {table} WHERE ctid = ANY(ARRAY({some})) RETURNING {returning or 1}", values, binary=True
    ).fetchall()


def retire_some(services: Services, dataset: Dataset, condition: str, values: dict[str, Any]) -> int:
    with services.database.transaction() as connection:
        if dataset.route == FRAMES.route:
            return len(delete_some(connection, dataset.table, condition, values))
        rows = delete_some(connection, dataset.table, condition, values, "uuid_send(event_id), actor_type, actor_id")
        subjects = {actor: services.settings.hash_keys.hashes(*actor)[0] for actor in {row[1:] for row in rows}}
        if rows:
            retired = sorted((row[0], subjects[row[1:]]) for row in rows)
            copy_rows(connection, "retired_events", {"event_id": "bytea", "subject": "bytea"}, retired)
        return len(rows)


def gently(step: Step) -> Iterator[int]:
    """Runs `step` until it has nothing left to delete, and yields each count."""
    while True:
        began = time.monotonic()
        if not (deleted := step()):
            return
        took = time.monotonic() - began
        yield deleted
        if deleted == STEP_ROWS:
            time.sleep(_REST * took)


def count_selected(services: Services, selection: Selection) -> int:
    condition, values = selection.condition()
    return int(services.database.value(f"SELECT count(*) FROM {selection.dataset.table} WHERE {condition}", values))


def delete_selected(services: Services, selection: Selection) -> Iterator[int]:
    """Deletes what is stored now, oldest first, and nothing that arrives meanwhile."""
    with services.database.transaction() as connection:
        ceiling = hold_intake(connection)
    condition, values = selection.condition()
    if selection.dataset is FRAMES:
        yield from _delete_audit_bodies(services, selection)
    table, start = selection.dataset.table, 0
    while True:
        # Each step starts where the last one ended, so rows that do not match are passed only once.
        positions = services.database.rows(
            f"""SELECT min(feed_position), max(feed_position) FROM (
                    SELECT feed_position FROM {table} WHERE {condition} AND feed_position BETWEEN {start} AND {ceiling}
                    ORDER BY feed_position LIMIT {10 * STEP_ROWS}) AS next""",
            values,
        )
        first, last = positions[0]
        if first is None:
            return
        within = f"{condition} AND feed_position BETWEEN {first} AND {last}"
        yield from gently(partial(retire_some, services, selection.dataset, within, values))
        start = last + 1


def _delete_audit_bodies(services: Services, selection: Selection) -> Iterator[int]:
    """They hold what the frames held. A rejected frame has no time that can be trusted but that of its receipt."""
    audit = replace(
        FRAMES, table="analytics_intake.frame_audit", occurred_at="received_at", is_actor="asset_uuid = %(actor)s"
    )
    condition, values = replace(selection, dataset=audit).condition()
    return gently(partial(retire_some, services, audit, condition, values))
