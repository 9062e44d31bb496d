"""The real worker, broken on purpose, to show that the checker can fail: `python -m chaos.sabotage NAME...`."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from core.activity import record_activity
from core.database import Connection, Database
from core.database.locks import intake_transaction
from core.drone.acks import Ack
from core.game import rules as game_rules
from core.intake import store
from core.intake.model import Verdict
from core.mobile import precedent
from workers import ingest


def answer_before_the_commit() -> None:
    @contextmanager
    def transaction(database: Database, timeout: float) -> Iterator[Connection]:
        with ExitStack() as exits:
            yield exits.enter_context(intake_transaction(database, timeout))
            threading.Timer(0.1, exits.pop_all().close).start()

    patch.object(store, "intake_transaction", transaction).start()


def commit_without_a_flush() -> None:
    def record(connection: Connection, *rest: Any) -> None:
        connection.execute("SET LOCAL synchronous_commit = off")
        record_activity(connection, *rest)

    patch.object(store, "record_activity", record).start()


def forget_what_is_a_repeat() -> None:
    def change(raw: bytes, verdict: Verdict) -> None:
        if verdict.row:
            verdict.event_id = os.urandom(16)
            verdict.row = (verdict.event_id, *verdict.row[1:])

    _after_judging(game_rules, change)


def acknowledge_one_frame_too_many() -> None:
    patch("core.drone.store.Ack", lambda asset, session, sequence, at: Ack(asset, session, sequence + 1, at)).start()


def miscount() -> None:
    def record_twice(*given: Any) -> None:
        record_activity(*given)
        record_activity(*given)

    patch.object(store, "record_activity", record_twice).start()


def keep_rejected_values() -> None:
    from actors import services

    def keep(raw: bytes, verdict: Verdict) -> None:
        if verdict.rejection:
            verdict.rejection = verdict.rejection._replace(message=raw.decode())
            logging.getLogger("ackord").debug("Rejected %s", raw)
            services.redis.set("dead-letter", raw)

    _after_judging(precedent, keep)


def _after_judging(rules: Any, act: Callable[[bytes, Verdict], None]) -> None:
    real = rules.judge

    def judge(ingestion: Any, raw: bytes, catalog: Any) -> Verdict:
        act(raw, verdict := real(ingestion, raw, catalog))
        return verdict  # type: ignore[no-any-return]

    patch.object(rules, "judge", judge).start()


class Sabotage(NamedTuple):
    apply: Callable[[], None]
    # The faults that bring it out, and what the checker must then find.
    faults: tuple[str, ...]
    findings: tuple[str, ...]


_LOST_ANSWERS = ("commit's answer cut, web to device",)

SABOTAGES = {
    sabotage.apply.__name__: sabotage
    for sabotage in (
        Sabotage(answer_before_the_commit, ("worker killed",), ("an answer came before its commit",)),
        Sabotage(commit_without_a_flush, ("PostgreSQL killed",), ("an acknowledged event is missing",)),
        Sabotage(forget_what_is_a_repeat, _LOST_ANSWERS, ("an event is stored twice",)),
        Sabotage(acknowledge_one_frame_too_many, _LOST_ANSWERS, ("an ack ran ahead of the ledger",)),
        Sabotage(miscount, _LOST_ANSWERS, ("the activity counts differ from the rows",)),
        Sabotage(
            keep_rejected_values,
            _LOST_ANSWERS,
            tuple(f"a rejected value is in {place}" for place in ("a table", "a log", "a Redis dump")),
        ),
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        SABOTAGES[name].apply()
    ingest.main()
