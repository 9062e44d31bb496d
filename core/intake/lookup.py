"""Reads what the database already knows about a group of ingestions."""

from functools import cache

from ackord.contract.codes import Code, Rejection
from core.catalog.model import BUILT_IN_VERSION
from core.database import Connection
from core.database.arrays import hash_array, uuid_array
from core.database.statements import Statement
from core.intake.model import DUPLICATE, NEW, Judged, Outcome, Protocol
from core.intake.settle import Facts
from core.keys import Keyring

_SOME_ARE_RETIRED = "(SELECT true FROM analytics_intake.retired_events ORDER BY event_id LIMIT 1)"
_RETIRED = Statement(
    f"SELECT 1 FROM analytics_intake.retired_events WHERE event_id = ANY($1::uuid[]) AND {_SOME_ARE_RETIRED}"
)


def all_ids(group: list[Judged]) -> list[bytes]:
    return [verdict.event_id for judged in group for verdict in judged.verdicts if verdict.event_id]


def telling_ids(group: list[Judged]) -> list[bytes]:
    """A device resends from the front of its queue, so a batch's first event tells whether it is a repeat.

    The primary key catches a wrong guess, but only among events that are written, so the rejected ones are here too.
    """
    firsts = [verdict for judged in group for verdict in judged.verdicts[:1] if verdict.row]
    rejected = [verdict for judged in group for verdict in judged.verdicts if not verdict.row]
    return [verdict.event_id for verdict in firsts + rejected if verdict.event_id]


def any_is_retired(connection: Connection, ids: list[bytes]) -> bool:
    """Ask after writing them. An id that was retired just before is then seen, and any other has hit the key."""
    return bool(_RETIRED.run(connection, uuid_array(ids)))


def look_up(connection: Connection, protocol: Protocol, group: list[Judged], ids: list[bytes], keys: Keyring) -> Facts:
    facts = Facts(keys.hashes)
    actors = {
        subject: (judged.ingestion["actor_type"], actor_id)
        for judged in group
        for actor_id in {verdict.actor_id for verdict in judged.verdicts}
        if actor_id is not None
        for subject in facts.subjects(judged.ingestion["actor_type"], actor_id)
    }
    rows = _statement(protocol.name).run(
        connection,
        uuid_array(sorted(ids)),
        hash_array(actors),
        uuid_array([judged.ingestion["ingestion_id"] for judged in group]),
    )
    for kind, key, actor_type, actor_id, subject, erased_at in rows:
        if kind == "erased":
            facts.erased_until[actors[key]] = max(erased_at, facts.erased_until.get(actors[key]) or erased_at)
        elif kind == "catalog":
            facts.catalog_version = int.from_bytes(key) if key else BUILT_IN_VERSION
        elif kind == "ingested":
            facts.committed[key] = _first_outcomes(connection, protocol, key)
        else:
            facts.owners[key] = subject or (actor_type, actor_id)
    if facts.erased_until:
        _add_erased_sessions(connection, facts, group, keys)
    return facts


@cache
def _statement(protocol: str) -> Statement:
    """One statement, so one snapshot: an id that is being retired shows in one table or the other."""
    return Statement(
        f"""SELECT 'stored', uuid_send(event_id), actor_type, actor_id, NULL::bytea, NULL::timestamptz
            FROM analytics_intake.{protocol}_events WHERE event_id = ANY($1::uuid[])
            UNION ALL
            SELECT 'retired', uuid_send(event_id), NULL, NULL, subject, NULL
            FROM analytics_intake.retired_events WHERE event_id = ANY($1::uuid[]) AND {_SOME_ARE_RETIRED}
            UNION ALL
            SELECT 'erased', subject, NULL, NULL, NULL, erased_at
            FROM analytics_intake.erasures WHERE subject = ANY($2::bytea[])
            UNION ALL
            SELECT 'ingested', uuid_send(ingestion_id), NULL, NULL, NULL, NULL
            FROM analytics_intake.{protocol}_event_batches WHERE ingestion_id = ANY($3::uuid[])
            UNION ALL
            SELECT 'catalog', int4send(max(version)), NULL, NULL, NULL, NULL FROM analytics_intake.catalogs"""
    )


def _first_outcomes(connection: Connection, protocol: Protocol, ingestion_id: bytes) -> list[Outcome]:
    rows = connection.execute(
        f"""SELECT submitted_count, duplicate_indexes, event_index, code, message
            FROM analytics_intake.{protocol.name}_event_batches
            LEFT JOIN analytics_intake.{protocol.name}_event_rejections USING (ingestion_id)
            WHERE ingestion_id = %s::uuid""",
        [ingestion_id.hex()],
    ).fetchall()
    submitted, duplicates = rows[0][:2]
    special: dict[int, Outcome] = dict.fromkeys(duplicates, DUPLICATE)
    special |= {index: Rejection(Code(code), message) for *_, index, code, message in rows if code}
    return [special.get(index, NEW) for index in range(submitted)]


def _add_erased_sessions(connection: Connection, facts: Facts, group: list[Judged], keys: Keyring) -> None:
    sessions = {
        session: (actor, verdict.session_id)
        for judged in group
        for verdict in judged.verdicts
        if (actor := (judged.ingestion["actor_type"], verdict.actor_id or "")) in facts.erased_until
        if verdict.session_id
        for session in keys.hashes(*actor, verdict.session_id)
    }
    query = "SELECT session FROM analytics_intake.erased_sessions WHERE session = ANY(%s::bytea[])"
    facts.erased_sessions = {sessions[session] for (session,) in connection.execute(query, [list(sessions)])}
