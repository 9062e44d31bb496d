"""Erases one person. All that remains of their id is a keyed hash, by which replays are refused."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

from core.database import Connection, Database
from core.database.locks import hold_intake
from core.identity.principal import PLAYER, VENDOR_MEMBER
from core.keys import Keyring
from core.operations.datasets import EVENTS, GAME_EVENTS, Dataset
from core.operations.deletion import retire_some
from core.services import Services

_THEIRS = "actor_id = %(id)s AND actor_type = %(type)s"


class Receipt(NamedTuple):
    subject: str
    erased_at: datetime | None  # None for a dry run
    rows: dict[str, int]


def dry_run(services: Services, actor_type: str, actor_id: str) -> Receipt:
    person = {"type": actor_type, "id": actor_id}
    rows = {
        table: services.database.value(f"SELECT count(*) FROM analytics_intake.{table} WHERE {condition}", person)
        for table, condition in ({f"{_dataset(actor_type).route}_events": _THEIRS} | _other_tables(actor_type)).items()
    }
    return Receipt(services.settings.hash_keys.hashes(actor_type, actor_id)[0].hex(), None, rows)


def erase(services: Services, actor_type: str, actor_id: str) -> Receipt:
    """If it is interrupted, running it again finishes the job."""
    keys, dataset, person = services.settings.hash_keys, _dataset(actor_type), {"type": actor_type, "id": actor_id}
    subject = keys.hashes(actor_type, actor_id)[0]
    with services.database.transaction() as connection:
        ceiling = hold_intake(connection)
        ((erased_at,),) = connection.execute(
            """INSERT INTO analytics_intake.erasures VALUES (%s, %s, clock_timestamp())
               ON CONFLICT (subject) DO UPDATE SET erased_at = excluded.erased_at RETURNING erased_at""",
            [subject, keys.current_id],
        )
        if dataset is EVENTS:
            _erase_sessions(connection, keys, person)
        rows = {
            table: connection.execute(f"DELETE FROM analytics_intake.{table} WHERE {condition}", person).rowcount
            for table, condition in _other_tables(actor_type).items()
        }
    # Intake goes on meanwhile. It refuses their old events from now on, and new ones lie above the ceiling.
    step = partial(retire_some, services, dataset, f"{_THEIRS} AND feed_position < {ceiling}", person)
    return Receipt(subject.hex(), erased_at, {f"{dataset.route}_events": sum(iter(step, 0))} | rows)


def missing_hash_keys(database: Database, keys: Keyring) -> list[str]:
    """Erasures that were made under these keys no longer hold."""
    query = "SELECT DISTINCT key_id FROM analytics_intake.erasures WHERE key_id <> ALL(%s) ORDER BY 1"
    return [key_id for (key_id,) in database.rows(query, [list(keys.keys)])]


def _dataset(actor_type: str) -> Dataset:
    return GAME_EVENTS if actor_type == PLAYER else EVENTS


def _other_tables(actor_type: str) -> dict[str, str]:
    route = _dataset(actor_type).route
    tables = {f"{route}_event_batches": _THEIRS, f"{route}_event_rejections": _THEIRS}
    return tables | ({"vendor_members": "member_id = %(id)s"} if actor_type == VENDOR_MEMBER else {})


def _erase_sessions(connection: Connection, keys: Keyring, person: dict[str, str]) -> None:
    """A fast clock can date an old event after the erasure. Its session gives it away."""
    sessions = connection.execute(
        f"""SELECT application_session_id::text FROM analytics_intake.mobile_events WHERE {_THEIRS}
            UNION SELECT session_id FROM analytics_intake.mobile_event_rejections
            WHERE {_THEIRS} AND session_id IS NOT NULL""",
        person,
    )
    connection.execute(
        "INSERT INTO analytics_intake.erased_sessions SELECT unnest(%s::bytea[]) ON CONFLICT DO NOTHING",
        [[keys.hashes(person["type"], person["id"], session_id)[0] for (session_id,) in sessions]],
    )
