"""Applies the numbered SQL files that the database has not seen."""

from importlib.resources import files

from core.database import Database, Lock, take_lock


def migrate(database: Database) -> list[str]:
    """All or nothing, and one caller at a time. Returns the names of the migrations that it applied."""
    scripts = {file.name.removesuffix(".sql"): file for file in files("migrations").iterdir() if file.name[0].isdigit()}
    with database.transaction() as connection:
        take_lock(connection, Lock.MIGRATIONS)
        connection.execute(
            """CREATE SCHEMA IF NOT EXISTS analytics_intake;
               CREATE TABLE IF NOT EXISTS analytics_intake.schema_migrations (
                   name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
        )
        applied = {name for (name,) in connection.execute("SELECT name FROM analytics_intake.schema_migrations")}
        pending = sorted(scripts.keys() - applied)
        for name in pending:
            connection.execute(scripts[name].read_bytes())
            connection.execute("INSERT INTO analytics_intake.schema_migrations (name) VALUES (%s)", [name])
    return pending
