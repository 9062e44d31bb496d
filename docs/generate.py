"""Writes the reference pages from the code and the database: `make docs`."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from ackord.contract.codes import Code, RequestCode
from app.openapi import document
from cli.local.home import free_port
from cli.local.stack import Stack
from cli.main import ackord
from core.database import Database
from core.insight.metrics import METRICS
from core.settings import Settings

FOLDER = Path(__file__).with_name("reference")


def pages(database: Database) -> dict[str, str]:
    bodies = {
        "api.md": _api(),
        "codes.md": _codes(),
        "commands.md": _commands(),
        "metrics.md": _metrics(),
        "settings.md": _settings(),
        "tables.md": _tables(database),
    }
    return {name: "\n\n".join(["<!-- Written by `make docs`. -->", *body]) + "\n" for name, body in bodies.items()}


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def _api() -> Iterator[str]:
    yield "# HTTP API"
    yield "A running server has the whole of it, with schemas, at `/openapi.json` (OpenAPI 3.1)."
    operations = [(path, *item) for path, methods in document()["paths"].items() for item in methods.items()]
    rows = [
        (f"`{method.upper()} {path}`", about["summary"], ", ".join(about["responses"]))
        for path, method, about in operations
    ]
    yield _table(["Route", "What", "Statuses"], rows)
    yield "Besides these there are the [drones' WebSocket](../drones.md), [`/metrics`](metrics.md) and `/console`."


def _codes() -> Iterator[str]:
    yield "# Codes"
    yield '## A whole request\n\nThe body is `{"error": {"code", "message", "retryable"}, "server_time"}`.'
    rows = [(code.status, f"`{code}`", "yes" * code.retryable, code.advice) for code in RequestCode]
    yield _table(["Status", "Code", "Retryable", "What to do"], rows)
    yield "## One event\n\nIn the order of the checks. `invalid_event` comes at the first check that needs the field."
    yield _table(
        ["Code", "Retryable", "What to change"], [(f"`{code}`", "yes" * code.retryable, code.advice) for code in Code]
    )


def _commands() -> Iterator[str]:
    def walk(context: click.Context) -> Iterator[tuple[str, str, str]]:
        if isinstance(command := context.command, click.Group):
            for name in command.list_commands(context):
                if child := command.get_command(context, name):
                    yield from walk(click.Context(child, context, name))
        else:
            usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
            options = " ".join(f"`{option.opts[0]}`" for option in command.params if isinstance(option, click.Option))
            yield f"`{usage}`", options, command.help or ""

    yield "# Commands\n\nEach explains its options with `--help`."
    yield _table(["Command", "Options", "What"], walk(click.Context(ackord, info_name="ackord")))


def _metrics() -> Iterator[str]:
    yield "# Metrics\n\nAt `/metrics`, with an operator token. Every web process gives the same totals, so scrape one."
    yield _table(
        ["Metric", "Labels", "What"],
        [(f"`{name}`", ", ".join(labels), about) for name, (labels, about) in METRICS.items()],
    )


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield "The environment wins over `$ACKORD_HOME/env`, by default `./.ackord/env`. `NAME_FILE` reads one from a file."
    defaults = {None: "required", "": ""}
    rows = [(f"`{s.name}`", defaults.get(s.default, f"`{s.default}`"), s.purpose) for s in Settings.declared()]
    yield _table(["Name", "Default", "What"], rows)


def _tables(database: Database) -> Iterator[str]:
    yield "# Tables\n\nIn the schema `analytics_intake`. `?` marks what may be NULL. Tables not listed are internal."
    for name, about, columns in database.rows(
        """SELECT relname, obj_description(attrelid),
                  string_agg(format('`%s` %s', attname, typname) || CASE WHEN attnotnull THEN '' ELSE '?' END, ', '
                             ORDER BY attnum)
           FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_type ON pg_type.oid = atttypid
           WHERE relnamespace = 'analytics_intake'::regnamespace AND attnum > 0
             AND obj_description(attrelid) IS NOT NULL
           GROUP BY 1, 2 ORDER BY 1"""
    ):
        yield f"## {name}\n\n{about}\n\n{columns}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder), free_port(), free_port(), logs=Path(folder))
        with stack.running():
            for name, text in pages(stack.services.database).items():
                (FOLDER / name).write_text(text)
