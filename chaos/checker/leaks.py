"""Looks for the value that every spoilt event holds, wherever the platform writes."""

from pathlib import Path

from chaos.checker.findings import Database, Findings
from chaos.journal import CANARY


def check_leaks(database: Database, folder: Path, findings: Findings) -> None:
    canary = CANARY.encode()
    tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'analytics_intake'").fetchall()
    for (table,) in tables:
        query = f"SELECT '{table}' FROM {table} AS t WHERE t::text ~ '{CANARY}|{canary.hex()}' LIMIT 1"
        findings.add_rows("a rejected value is in a table", database, query)
    for log in folder.rglob("*.log"):
        if canary in log.read_bytes():
            findings.add("a rejected value is in a log", log.name)
    for file in folder.glob("*.rdb"):
        dump = file.read_bytes()
        if canary in dump:
            findings.add("a rejected value is in a Redis dump", file.name)
        findings.checked["Redis dumps"] += 1
        findings.checked["Redis dumps that held a sealed batch"] += b"dev:" in dump
