"""Compares what devices were told with what the database holds. It has only their journals and SQL to go by."""

from collections import defaultdict
from pathlib import Path

import psycopg

from chaos.checker.counters import check_counters
from chaos.checker.events import check_events
from chaos.checker.findings import Findings
from chaos.checker.frames import check_frames
from chaos.checker.leaks import check_leaks
from chaos.journal import Acknowledged, Answered, Drained, Recorded, read_journals

__all__ = ["Findings", "check"]


def check(database_url: str, folder: Path) -> Findings:
    findings = Findings()
    recorded: dict[str, list[Recorded]] = defaultdict(list)
    answered: dict[str, list[Answered]] = defaultdict(list)
    acks, overflowed = [], {}
    for entry in read_journals(folder / "devices"):
        match entry:
            case Recorded():
                recorded[entry.kind].append(entry)
            case Answered():
                answered[entry.kind].append(entry)
            case Acknowledged():
                acks.append(entry)
            case Drained():
                overflowed[entry.device] = entry.overflowed
    for device in {entry.device for entries in recorded.values() for entry in entries} - overflowed.keys():
        findings.add("a queue did not drain", device)

    with psycopg.connect(database_url, options="-csearch_path=analytics_intake") as database:
        database.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        for kind in ("mobile", "game"):
            check_events(database, kind, recorded[kind], answered[kind], findings)
        check_frames(database, recorded["drones"], acks, overflowed, findings)
        check_counters(database, findings)
        check_leaks(database, folder, findings)
    return findings
