"""Applies the numbered SQL files that the database has not seen."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from core.database import Connection, Database
from core.database.locks import Lock, take_lock
from core.operations.feed import keep_positions_rising


def migrate(database: Database) -> list[str]:
    """All or nothing, and one caller at a time. Returns the names of the migrations that it applied."""
    scripts = _scripts()
    with database.transaction() as connection:
        take_lock(connection, Lock.MIGRATIONS)
        connection.execute(
            """CREATE SCHEMA IF NOT EXISTS analytics_intake;
               CREATE TABLE IF NOT EXISTS analytics_intake.schema_migrations (
                   name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
        )
        pending = pending_migrations(connection)
        for name in pending:
            connection.execute(scripts[name].read_bytes())
            connection.execute("INSERT INTO analytics_intake.schema_migrations (name) VALUES (%s)", [name])
        keep_positions_rising(connection)
    return pending


def pending_migrations(connection: Connection) -> list[str]:
    applied = {name for (name,) in connection.execute("SELECT name FROM analytics_intake.schema_migrations")}
    return sorted(_scripts().keys() - applied)


def _scripts() -> dict[str, Traversable]:
    return {file.name.removesuffix(".sql"): file for file in files("migrations").iterdir() if file.name[0].isdigit()}
