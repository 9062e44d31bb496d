"""Commits whole ingestions: their events, rejections and counters, in one transaction."""

import logging
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import repeat
from operator import attrgetter, itemgetter

from psycopg.errors import UniqueViolation

from ackord.contract.codes import Code, Rejection
from core.activity import Outcomes, record_activity
from core.database import Connection
from core.database.locks import intake_transaction
from core.database.refusals import in_halves, is_refusal
from core.database.statements import Row, copy_rows
from core.errors import Unavailable
from core.intake.lookup import all_ids, any_is_retired, look_up, telling_ids
from core.intake.model import NEW, Judged, Outcome, Protocol, Verdict
from core.intake.rows import BATCH_COLUMNS, REJECTION_COLUMNS, record
from core.intake.settle import Facts, settle
from core.queue.delivery import RunAgain
from core.services import Services

log = logging.getLogger("ackord.store")

OUR_FAULT = Rejection(Code.TEMPORARILY_UNAVAILABLE, "the event could not be handled; send it again later")

# A lost race means that another worker has committed, so each attempt has less left to fight over.
_RACES = 20
_WARY_SECONDS = 5
_key, _row, _event_type = itemgetter(0), attrgetter("row"), attrgetter("event_type")


class _WrongGuess(Exception):
    pass


class EventStore:
    def __init__(self, services: Services, protocol: Protocol) -> None:
        self._services, self._protocol = services, protocol
        self._guess_again_at = 0.0

    def commit(self, group: list[Judged]) -> list[list[Outcome]]:
        """Returns after the commit. An ingestion that was committed before gets its first outcomes again."""
        return in_halves(group, self._commit, self._commit_what_fits)

    def _commit(self, group: list[Judged]) -> list[list[Outcome]]:
        for _ in range(_RACES):
            try:
                with self._transaction() as connection:
                    return self._write(connection, group)
            except (UniqueViolation, _WrongGuess):
                self._guess_again_at = time.monotonic() + _WARY_SECONDS
        raise Unavailable("Other workers kept storing the same events first.")

    def _transaction(self) -> AbstractContextManager[Connection]:
        return intake_transaction(self._services.database, self._services.settings.reply_timeout)

    def _write(self, connection: Connection, group: list[Judged]) -> list[list[Outcome]]:
        services, protocol = self._services, self._protocol
        facts, is_guess = self._look_up(connection, group)
        if {verdict.catalog_version for judged in group for verdict in judged.verdicts} - {facts.catalog_version, None}:
            services.catalogs.read(connection)
            raise RunAgain
        outcomes_of = facts.committed

        stored: list[Verdict] = []
        batches: list[Row] = []
        rejections: list[Row] = []
        activity = Outcomes()
        for judged in group:
            if (ingestion_id := judged.ingestion["ingestion_id"]) in outcomes_of:
                continue
            outcomes = outcomes_of[ingestion_id] = settle(judged, facts, protocol.repeat_in_batch)
            stored += (new := _newly_stored(judged, outcomes))
            batch, rejected = record(judged, outcomes, facts)
            batches.append(batch)
            rejections += rejected
            _count(activity, judged.ingestion["application_id"], new, outcomes)

        # Every worker writes in key order, so two that hold the same ids cannot deadlock.
        events = sorted(map(_row, stored), key=_key)
        for table, columns, rows in (
            ("events", protocol.columns, events),
            ("event_batches", BATCH_COLUMNS, sorted(batches, key=_key)),
            ("event_rejections", REJECTION_COLUMNS, sorted(rejections, key=_key)),
        ):
            if rows:
                copy_rows(connection, f"{protocol.name}_{table}", columns, rows)
        if is_guess and any_is_retired(connection, list(map(_key, events))):
            raise _WrongGuess
        record_activity(connection, protocol.name, activity)
        return [outcomes_of[judged.ingestion["ingestion_id"]] for judged in group]

    def _look_up(self, connection: Connection, group: list[Judged]) -> tuple[Facts, bool]:
        """Also says whether it only guessed that most ids are new, which saves PostgreSQL a sixth of its work."""
        about = partial(look_up, connection, self._protocol, group, keys=self._services.settings.hash_keys)
        if time.monotonic() >= self._guess_again_at:
            facts = about(ids := telling_ids(group))
            is_guess = len(ids) < sum(len(judged.verdicts) for judged in group)
            if not (is_guess and facts.owners):
                return facts, is_guess
        return about(all_ids(group)), False

    def _commit_what_fits(self, judged: Judged) -> list[Outcome]:
        def refuse(verdict: Verdict) -> None:
            verdict.row, verdict.rejection = None, OUR_FAULT

        in_halves([verdict for verdict in judged.verdicts if verdict.row], self._rehearse, refuse)
        try:
            return self._commit([judged])[0]
        except Exception as error:
            if not is_refusal(error):
                raise
            log.exception("PostgreSQL refused an ingestion.")
            return [OUR_FAULT] * len(judged.verdicts)

    def _rehearse(self, verdicts: list[Verdict]) -> list[None]:
        """Raises if PostgreSQL would refuse one of these rows. Stores nothing."""
        with (
            suppress(UniqueViolation) if len(verdicts) == 1 else nullcontext(),  # a repeat is no refusal
            self._transaction() as connection,
        ):
            rows = sorted((verdict.row for verdict in verdicts if verdict.row), key=_key)
            copy_rows(connection, f"{self._protocol.name}_events", self._protocol.columns, rows)
            connection.rollback()
        return [None] * len(verdicts)


def _newly_stored(judged: Judged, outcomes: list[Outcome]) -> list[Verdict]:
    if outcomes.count(NEW) == len(outcomes):
        return judged.verdicts
    return [verdict for verdict, outcome in zip(judged.verdicts, outcomes, strict=True) if outcome is NEW]


def _count(activity: Outcomes, application_id: str, stored: list[Verdict], outcomes: list[Outcome]) -> None:
    activity.update(zip(repeat(application_id), map(_event_type, stored), repeat(NEW.value)))
    for outcome in outcomes if len(stored) < len(outcomes) else ():
        if outcome is not NEW:
            activity[application_id, "", outcome.code.value if isinstance(outcome, Rejection) else outcome.value] += 1
