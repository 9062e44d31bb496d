"""Connections to PostgreSQL. A transaction pooler may sit in between."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import Params, QueryNoTemplate
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from core.errors import Unavailable

_DEFAULTS = {
    "application_name": "ackord",
    "client_encoding": "UTF8",
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 15_000,
}
_WAIT_SECONDS = 2


class Connection(psycopg.Connection[tuple[Any, ...]]):
    # The names of its prepared statements. None behind a pooler, where the next transaction may not find them.
    prepared: set[bytes] | None = None


class Database:
    def __init__(self, url: str, *, max_connections: int = 4) -> None:
        self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            connection_class=Connection,
            kwargs=self._options | {"autocommit": True, "prepare_threshold": None},
            min_size=0,
            max_size=max_connections,
            num_workers=1,
            open=False,
            timeout=_WAIT_SECONDS,
            # Left alone, the pool backs off for minutes, and service would resume long after PostgreSQL did.
            reconnect_timeout=0.5,
            check=self._check,
            configure=_configure,
        )

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        if self._pool.closed:
            self._pool.open()
        try:
            with self._pool.connection() as connection:
                yield connection
        except (errors.UndefinedTable, errors.InvalidSchemaName) as error:
            raise Unavailable("The database is not up to date. Run `ackord migrate`.") from error
        except errors.ProgramLimitExceeded:
            raise  # about one row, though the driver files it under operational errors
        except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
            raise Unavailable("PostgreSQL is not available.") from error

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connection() as connection, connection.transaction():
            yield connection

    def rows(self, query: QueryNoTemplate, params: Params | None = None) -> list[tuple[Any, ...]]:
        with self.connection() as connection:
            cursor = connection.execute(query, params)
            return cursor.fetchall() if cursor.description else []

    def records(self, query: QueryNoTemplate, params: Params | None = None) -> list[dict[str, Any]]:
        """For pages that someone waits for: rows by name, and a bound on the time."""
        with self.transaction() as connection:
            connection.execute("SET LOCAL statement_timeout = '10s'; SET LOCAL jit = off; SET LOCAL TimeZone = 'UTC'")
            return connection.cursor(row_factory=dict_row).execute(query, params).fetchall()

    def value(self, query: QueryNoTemplate, params: Params | None = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(query, params)
        return rows[0][0] if rows else None

    def close(self) -> None:
        self._pool.close()

    def _check(self, connection: Connection) -> None:
        """Without a round trip: a server that has gone has left a last message, and then the end of the stream."""
        try:
            connection.pgconn.consume_input()
            connection.pgconn.consume_input()
        except psycopg.OperationalError:
            self._pool.drain()  # the server went away, so the other idle connections are dead too
            raise


def _configure(connection: Connection) -> None:
    # We read what was committed while we waited for a lock, whatever the server's default.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    # A pooler makes up the process id that it greets us with. Behind one, nothing may outlast a transaction.
    if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
        connection.prepared = set()
        # Compressing a large payload with the built-in method is most of what storing it costs.
        with suppress(errors.InvalidParameterValue):
            connection.execute("SET default_toast_compression = lz4")


def quiet_the_pool() -> None:
    """For commands, whose own error says once what the pool would log at each attempt."""
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
