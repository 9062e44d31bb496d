"""Mobile and game events: each answer against the rows."""

import gzip
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from chaos.checker.findings import COMMITTED_AT, Database, Findings
from chaos.journal import Answered, Recorded

_IDENTITY = {"mobile": "event_id::text", "game": "session_id || '/' || client_sequence"}


class Told(NamedTuple):
    identity: str
    payload: Any
    outcome: str  # new, duplicate, retry, or a rejection's code


class Row(NamedTuple):
    actor: str
    payload: str
    committed_at: float


def check_events(
    database: Database, kind: str, recorded: list[Recorded], answers: list[Answered], findings: Findings
) -> None:
    rows: dict[str, Row] = {}
    query = f"SELECT {_IDENTITY[kind]}, actor_id, payload::text, {COMMITTED_AT.format('e')} FROM {kind}_events AS e"
    for identity, *row in database.execute(query):
        if identity in rows:
            findings.add("an event is stored twice", identity)
        rows[identity] = Row(*row)
    findings.checked[f"{kind} events stored"] = len(rows)

    heard: set[str] = set()
    as_new, rejected = Counter[str](), set()
    for answer in answers:
        for identity, payload, outcome in (_mobile if kind == "mobile" else _game)(answer):
            if outcome in ("new", "duplicate"):
                _check_acknowledged(identity, payload, answer, rows.get(identity), findings)
                heard.add(identity)
                as_new[identity] += outcome == "new"
                findings.checked["resends answered as duplicates"] += outcome == "duplicate"
            elif outcome != "retry":
                rejected.add(identity)
    findings.checked["events rejected"] += len(rejected)

    for identity in (identity for identity, times in as_new.items() if times > 1):
        findings.add("an event was answered as new twice", identity)
    for identity in rows.keys() - heard:
        findings.add("a stored event was never acknowledged", identity)
    for entry in recorded:
        if entry.identity not in (rows if entry.valid else rejected):
            findings.add("a recorded event did not get the fate that it deserves", entry)
        if entry.identity in (rejected if entry.valid else rows):
            findings.add("a valid event was rejected, or a spoilt one stored", entry)
    if kind == "mobile":
        _check_batch_rows(database, answers, findings)


def _check_acknowledged(identity: str, payload: Any, answer: Answered, row: Row | None, findings: Findings) -> None:
    if row is None:
        findings.add("an acknowledged event is missing", identity)
    elif (row.actor, json.loads(row.payload)) != (answer.device, payload):
        findings.add("a stored event differs from what was sent", identity)
    elif row.committed_at > answer.at:
        findings.add("an answer came before its commit", identity)


def _check_batch_rows(database: Database, answers: list[Answered], findings: Findings) -> None:
    query = "SELECT ingestion_id::text, accepted_count, duplicate_count, rejected_count FROM mobile_event_batches"
    counts = {ingestion_id: rest for ingestion_id, *rest in database.execute(query)}
    for answer in (json.loads(entry.answer) for entry in answers):
        duplicates = sum(entry["duplicate"] for entry in answer["accepted"])
        told = [len(answer["accepted"]) - duplicates, duplicates, len(answer["rejected"])]
        if counts.get(answer["ingestion_id"]) != told:
            findings.add("a batch's row differs from its answer", answer["ingestion_id"])


def _mobile(entry: Answered) -> Iterator[Told]:
    events, answer = json.loads(gzip.decompress(entry.request))["events"], json.loads(entry.answer)
    outcomes = {item["index"]: "duplicate" if item["duplicate"] else "new" for item in answer["accepted"]}
    outcomes |= {item["index"]: "retry" if item["retryable"] else item["code"] for item in answer["rejected"]}
    for index, event in enumerate(events):
        yield Told(event["event_id"], event["payload"], outcomes[index])


def _game(entry: Answered) -> Iterator[Told]:
    responses = {response["id"]: response for response in json.loads(entry.answer)}
    for call in json.loads(gzip.decompress(entry.request)):
        *_, session, counter, _, event = call["params"]
        match responses[call["id"]]:
            case {"result": {"duplicate": duplicate}}:
                outcome = "duplicate" if duplicate else "new"
            case response:
                outcome = response["error"]["data"]["code"]
        yield Told(f"{session}/{counter}", event["parameters"], outcome)
