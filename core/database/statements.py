"""The few statements that every commit runs, on the driver's lower level.

A cursor costs several times what PostgreSQL does for these, and planning them anew costs PostgreSQL as much again.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from typing import Any

from psycopg import abc, errors, generators
from psycopg._copy_base import format_row_binary
from psycopg.adapt import AdaptersMap, Transformer
from psycopg.postgres import adapters, types
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult
from psycopg.types.string import BytesBinaryDumper

from core.database import Connection

Row = tuple[Any, ...]

# PostgreSQL's binary form of jsonb is this, then the text.
JSONB = b"\x01"

_COPY_START, _COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_COPY_BYTES = 64 * 1024
_ADAPTERS = AdaptersMap(adapters)
_ADAPTERS.register_dumper(None, BytesBinaryDumper)  # the default for this type is not compiled


class Statement:
    """Its parameters are `$1`, `$2` and so on, each with a cast, and are given in their type's binary form."""

    def __init__(self, query: str) -> None:
        self._query = query.encode()
        self._name = b"ackord_" + hashlib.sha256(self._query).hexdigest()[:16].encode()

    def run(self, connection: Connection, *parameters: bytes) -> list[Row]:
        libpq, formats = connection.pgconn, [Format.BINARY] * len(parameters)
        if connection.prepared is None:
            libpq.send_query_params(self._query, parameters, None, formats, Format.BINARY)
        else:
            if self._name not in connection.prepared:
                libpq.send_prepare(self._name, self._query)
                _finish(connection)
                connection.prepared.add(self._name)
            libpq.send_query_prepared(self._name, parameters, formats, Format.BINARY)
        if not (result := _finish(connection)).ntuples:
            return []
        loader = Transformer(connection)
        loader.set_pgresult(result)
        return loader.load_rows(0, result.ntuples, tuple)


def run_script(connection: Connection, script: str) -> None:
    """Several statements in one round trip."""
    connection.pgconn.send_query(script.encode())
    _finish(connection)


def copy_rows(connection: Connection, table: str, columns: dict[str, str], rows: Iterable[Row]) -> None:
    """A column of type "bytea" takes bytes that are already in the binary form of the table's own type."""
    dumper, data = _dumper(*columns.values()), bytearray(_COPY_START)
    for row in rows:
        format_row_binary(row, dumper, data)
    data += _COPY_END
    run_script(connection, f"COPY analytics_intake.{table} ({', '.join(columns)}) FROM STDIN (FORMAT binary)")
    for start in range(0, len(data), _COPY_BYTES):
        connection.pgconn.put_copy_data(memoryview(data)[start : start + _COPY_BYTES])
    connection.pgconn.put_copy_end()
    _finish(connection)


@cache
def _dumper(*type_names: str) -> abc.Transformer:
    dumper = Transformer(_ADAPTERS)
    dumper.set_dumper_types([types.get_oid(name) for name in type_names], Format.BINARY)
    return dumper


def _finish(connection: Connection) -> PGresult:
    results: list[PGresult] = connection.wait(generators.execute(connection.pgconn))
    for result in results:
        if result.status == ExecStatus.FATAL_ERROR:
            if connection.broken:
                raise errors.OperationalError("the connection is lost")
            raise errors.error_from_result(result)
    return results[-1]
