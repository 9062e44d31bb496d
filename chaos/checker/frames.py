"""Drones: each ack against the ledger, and each recorded frame against its disposition."""

import json
from collections import Counter, defaultdict

from chaos.checker.findings import COMMITTED_AT, Database, Findings
from chaos.journal import Acknowledged, Recorded


def check_frames(
    database: Database,
    recorded: list[Recorded],
    acks: list[Acknowledged],
    overflowed: dict[str, int],
    findings: Findings,
) -> None:
    dispositions: dict[str, str] = {}
    # By session and sequence, while the ledger is unbroken: since when all up to there has been committed.
    safe_since: dict[str, dict[int, float]] = defaultdict(lambda: {0: 0.0})
    ledger = f"""SELECT session_uuid::text, asset_uuid, sequence, disposition, {COMMITTED_AT.format("span")}
                 FROM ingest_ledger AS span JOIN flight_sessions USING (session_uuid),
                      generate_series(from_sequence, to_sequence) AS sequence
                 ORDER BY session_uuid, sequence"""
    for session, asset, sequence, disposition, committed_at in database.execute(ledger):
        if (identity := f"{asset}/{sequence}") in dispositions:
            findings.add("a sequence is in the ledger twice", identity)
        dispositions[identity] = disposition
        if (earlier := safe_since[session].get(sequence - 1)) is not None:
            safe_since[session][sequence] = max(earlier, committed_at)
    for session, watermark in database.execute("SELECT session_uuid::text, watermark FROM flight_sessions"):
        if watermark != max(safe_since[session]):
            findings.add("a watermark is not where the ledger's first hole is", session)
    _check_acks(acks, safe_since, findings)
    _check_fates(database, recorded, dispositions, overflowed, findings)


def _check_acks(acks: list[Acknowledged], safe_since: dict[str, dict[int, float]], findings: Findings) -> None:
    highest: dict[str, int] = {}
    for entry in acks:
        ack = json.loads(entry.message)
        session, sequence = ack["session_uuid"], ack["highest_contiguous_sequence"]
        if safe_since[session].get(sequence, float("inf")) > entry.at:
            findings.add("an ack ran ahead of the ledger", (entry.device, sequence))
        if sequence < highest.get(session, 0):
            findings.add("an ack fell", (entry.device, highest[session], sequence, entry.at))
        highest[session] = max(sequence, highest.get(session, 0))
    findings.checked["acks"] = len(acks)


def _check_fates(
    database: Database,
    recorded: list[Recorded],
    dispositions: dict[str, str],
    overflowed: dict[str, int],
    findings: Findings,
) -> None:
    rows = database.execute("SELECT asset_uuid || '/' || sequence_number, status_text FROM telemetry_frames").fetchall()
    contents: dict[str, str] = dict(rows)
    abandoned = Counter[str]()
    for content, times in Counter(content for _, content in rows).items():
        if times > 1:
            findings.add("a frame is stored twice", content)
    for identity in contents.keys() ^ {identity for identity, fate in dispositions.items() if fate == "stored"}:
        findings.add("the ledger differs from the frames", identity)
    for entry in recorded:
        disposition = dispositions.get(entry.identity)
        if disposition == "abandoned":
            abandoned[entry.device] += 1
        elif disposition != ("stored" if entry.valid else "rejected"):
            findings.add("a recorded frame did not get the fate that it deserves", (entry, disposition))
        elif entry.valid and contents.get(entry.identity) != entry.content:
            findings.add("a stored frame differs from what was recorded", entry)
    for device, count in abandoned.items():
        if count > overflowed.get(device, 0):
            findings.add("more frames were declared lost than overflowed", (device, count))
    findings.checked["frames stored"] = len(rows)
    findings.checked["frames rejected"] = sum(fate == "rejected" for fate in dispositions.values())
    findings.checked["frames that overflowed, and were declared"] = abandoned.total()
