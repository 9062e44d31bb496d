"""Streams a selection out of PostgreSQL. The server does the formatting, and memory stays constant."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, BinaryIO

import psycopg
from psycopg.pq import ExecStatus

from core.database import Connection, Database
from core.errors import AckordError
from core.operations.datasets import Selection

FORMATS = ("ndjson", "csv", "parquet")

_ROWS_PER_CHUNK = 1000
_CHUNKS_PER_ROW_GROUP = 25
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_STARTS_A_FORMULA = ", ".join(str(ord(character)) for character in "=+-@\t\r\n")

_SETTINGS = """
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL statement_timeout = 0; SET LOCAL jit = off;
    -- Formatting is most of the work, and the planner does not see that a second process would pay.
    SET LOCAL parallel_tuple_cost = 0; SET LOCAL max_parallel_workers_per_gather = 1"""

Columns = dict[str, str]


def estimate(database: Database, selection: Selection) -> int:
    """The planner's guess, since counting would take as long again."""
    condition, values = selection.condition()
    plan = database.value(f"EXPLAIN (FORMAT JSON) SELECT FROM {selection.dataset.table} WHERE {condition}", values)
    return int(plan[0]["Plan"]["Plan Rows"])


def export(
    database: Database, selection: Selection, format_: str, out: BinaryIO, on_rows: Callable[[int], None]
) -> None:
    condition, values = selection.condition()
    with database.transaction() as connection:
        connection.execute(_SETTINGS)
        columns = _columns(connection, selection.dataset.table)
        fields, options = _LAYOUTS[format_](columns)
        query = (
            f"COPY (SELECT {fields} FROM {selection.dataset.table} WHERE {condition}) TO STDOUT (FORMAT csv, {options})"
        )
        chunks = _copy_out(connection, psycopg.ClientCursor(connection).mogrify(query, values), on_rows)
        try:
            if format_ == "parquet":
                _write_parquet(chunks, columns, out)
            else:
                out.writelines(chunks)
        except BaseException:
            connection.close()  # it is in the middle of a COPY, and can do nothing else
            raise


def _columns(connection: Connection, table: str) -> Columns:
    return dict(
        connection.execute(
            """SELECT attname, typname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
               WHERE attrelid = %s::regclass AND attnum > 0 AND attname <> 'feed_position' ORDER BY attnum""",
            [table],
        ).fetchall()
    )


def _ndjson(columns: Columns) -> tuple[str, str]:
    """Joined as text, which takes half the time of `row_to_json`."""
    spellings = {
        "uuid": "'\"' || {0}::text || '\"'",
        "jsonb": "{0}::text",
        **dict.fromkeys(("int2", "int4", "int8", "float8", "bool"), "{0}::text"),
    }
    values = {name: spellings.get(kind, "to_json({0})::text").format(name) for name, kind in columns.items()}
    members = ", ',".join(f"\"{name}\":', coalesce({value}, 'null')" for name, value in values.items())
    # JSON holds neither of these two characters raw, so COPY quotes and escapes nothing.
    return f"concat('{{{members}, '}}')", r"QUOTE E'\x01', DELIMITER E'\x02'"


def _csv(columns: Columns) -> tuple[str, str]:
    defused = "CASE WHEN ascii(ltrim({0})) IN ({1}) THEN '''' || {0} ELSE {0} END AS {0}"
    texts = [name for name, kind in columns.items() if kind == "text"]
    fields = [defused.format(name, _STARTS_A_FORMULA) if name in texts else name for name in columns]
    return ", ".join(fields), f"HEADER, FORCE_QUOTE ({', '.join(texts)})"


_LAYOUTS: dict[str, Callable[[Columns], tuple[str, str]]] = {
    "ndjson": _ndjson,
    "csv": _csv,
    "parquet": lambda columns: (", ".join(columns), "HEADER false"),
}


def _copy_out(connection: Connection, statement: str, on_rows: Callable[[int], None]) -> Iterator[bytes]:
    # Straight on libpq: the driver's own loop costs more for each row than the server does.
    libpq = connection.pgconn
    result = libpq.exec_(statement.encode())
    uncounted = -("HEADER," in statement.rpartition("TO STDOUT")[2])
    size = int(result.status == ExecStatus.COPY_OUT)
    while size > 0:
        rows = []
        for _ in range(_ROWS_PER_CHUNK):
            size, row = libpq.get_copy_data(0)
            if size < 0:
                break
            rows.append(row)
        on_rows(len(rows) + uncounted)
        uncounted = 0
        yield b"".join(rows)
    while (later := libpq.get_result()) is not None:
        result = later
    if result.status != ExecStatus.COMMAND_OK:
        raise AckordError(f"The export is incomplete: {result.get_error_message()}")


def _write_parquet(chunks: Iterator[bytes], columns: Columns, out: BinaryIO) -> None:
    try:
        import pyarrow
        from pyarrow import csv, parquet
    except ImportError:
        raise AckordError("Parquet needs pyarrow. Install it with `pip install pyarrow`.") from None
    arrow_types = {"int2": "int16", "int4": "int32", "int8": "int64", "float8": "float64", "bool": "bool"}
    types = {name: arrow_types.get(kind, "string") for name, kind in columns.items()}
    types |= {name: pyarrow.timestamp("us", "UTC") for name, kind in columns.items() if kind == "timestamptz"}
    schema = pyarrow.schema(types.items())
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    conversion = csv.ConvertOptions(column_types=schema, true_values=["t"], false_values=["f"], **nulls)
    with parquet.ParquetWriter(out, schema) as writer, ThreadPoolExecutor(1) as pool:

        def write(text: bytes) -> None:
            reading = csv.ReadOptions(column_names=list(columns)), csv.ParseOptions(newlines_in_values=True)
            writer.write_table(csv.read_csv(io.BytesIO(text), *reading, conversion))

        # One row group is converted while the next is read.
        writing: Future[Any] = pool.submit(int)
        while text := b"".join(islice(chunks, _CHUNKS_PER_ROW_GROUP)):
            writing.result()
            writing = pool.submit(write, text)
        writing.result()
