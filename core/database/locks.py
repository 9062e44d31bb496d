"""The locks by which processes take turns in PostgreSQL, and what happens when one freezes while it holds any."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from core.database import Connection, Database
from core.database.statements import run_script

_FROZEN_SECONDS = 5


class Lock(IntEnum):
    """Transaction-level advisory locks."""

    MIGRATIONS = 0x41434B_01
    # Every intake transaction shares it. Erasure and a catalog push take it alone, and so win any race.
    INTAKE = 0x41434B_02
    REVOCATIONS = 0x41434B_03
    SESSION_REVIEW = 0x41434B_04


def take_lock(connection: Connection, lock: Lock) -> None:
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [int(lock)])


def try_lock(connection: Connection, lock: Lock) -> bool:
    return connection.execute("SELECT pg_try_advisory_xact_lock(%s)", [int(lock)]).fetchone() == (True,)


@contextmanager
def intake_transaction(database: Database, timeout_seconds: float) -> Iterator[Connection]:
    """Its commit is durable, whatever the server's default, and its waits are bounded."""
    timeout = int(timeout_seconds * 1000)
    with database.connection() as connection:  # which commits or rolls back
        # One round trip. All of intake's reads go by an index, also when the planner takes a table for empty.
        run_script(
            connection,
            f"""BEGIN ISOLATION LEVEL READ COMMITTED;
                SET LOCAL statement_timeout = {timeout}; SET LOCAL idle_in_transaction_session_timeout = {timeout};
                SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan;
                SELECT pg_advisory_xact_lock_shared({Lock.INTAKE}),
                       CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
                            THEN set_config('synchronous_commit', 'on', true) END""",
        )
        yield connection


def hold_intake(connection: Connection) -> int:
    """Waits for intake's open transactions and holds off new ones. Returns a feed position between the two.

    Deleting only below it is safe: a transaction that has found an id missing can never see it come and go.
    """
    connection.execute("SET LOCAL lock_timeout = '10s'")
    take_lock(connection, Lock.INTAKE)
    ((position,),) = connection.execute("SELECT analytics_intake.feed_position()")
    return int(position)


def end_frozen_transactions(database: Database) -> int:
    """Rolls back those of our own that hold up the intake while their process says nothing. Returns how many.

    No timeout of PostgreSQL's before version 17 ends a transaction whose client has stopped in the middle of a COPY.
    """
    return len(
        database.rows(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE usename = session_user AND application_name = current_setting('application_name')
                 AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => %s)
                 AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks
                             WHERE locktype = 'advisory' AND (classid, objid) = (0, %s))""",
            [_FROZEN_SECONDS, int(Lock.INTAKE)],
        )
    )
