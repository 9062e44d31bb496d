"""Pages of stored rows in an order that never skips one.

A sequence would: a transaction can take a low number and commit late. Rows are ordered by the transaction that
wrote them instead, and a page stops short of the oldest transaction that is still open.
"""

import re
import uuid

import msgspec
from marshmallow import Schema, ValidationError, fields, validate

from core.database import Connection, Database
from core.operations.datasets import DATASETS, FRAMES, Dataset
from core.wire import encode

_CURSOR = re.compile(r"(\d{1,18})_([0-9a-f]{32})(?:_(\d{1,19}))?", re.ASCII)
_START = (0, uuid.UUID(int=0), 0)
_OWNED = "AND asset_uuid IN (SELECT asset_uuid FROM analytics_intake.assets WHERE organisation = %(organisation)s)"


def _check_cursor(cursor: str) -> None:
    if cursor and not _CURSOR.fullmatch(cursor):
        raise ValidationError("must be the cursor of an earlier page")


class PageRequest(Schema):
    cursor = fields.String(load_default="", validate=_check_cursor, metadata={"pattern": f"^({_CURSOR.pattern})?$"})
    limit = fields.Integer(load_default=1000, validate=validate.Range(1, 5000))


def position_after(cursor: str) -> tuple[int, uuid.UUID, int]:
    match = _CURSOR.fullmatch(cursor)
    return (int(match[1]), uuid.UUID(match[2]), int(match[3] or 0)) if match else _START


def page(database: Database, dataset: Dataset, cursor: str, limit: int, organisation: str | None = None) -> bytes:
    order = ("feed_position", *dataset.key)
    columns, marks = ", ".join(order), ", ".join(f"%({name})s" for name in order)
    rows = database.rows(
        f"""SELECT {columns}, (to_jsonb(stored) - 'feed_position')::text FROM (
                SELECT * FROM {dataset.table}
                WHERE feed_position >= %(feed_position)s AND feed_position < (SELECT analytics_intake.feed_horizon())
                  AND ({columns}) > ({marks}) {_OWNED if dataset is FRAMES and organisation else ""}
                ORDER BY {columns} LIMIT %(limit)s
            ) AS stored ORDER BY {columns}""",
        dict(zip(order, position_after(cursor), strict=False)) | {"limit": limit, "organisation": organisation},
    )
    if rows:
        position, id_, *sequence, _ = rows[-1]
        cursor = "_".join(map(str, [position, id_.hex, *sequence]))
    return encode({"items": [msgspec.Raw(row[-1]) for row in rows], "cursor": cursor, "has_more": len(rows) == limit})


def keep_positions_rising(connection: Connection) -> None:
    """After a dump is restored into another cluster, new rows would otherwise sort before the old ones."""
    highest = ", ".join(f"(SELECT max(feed_position) FROM {dataset.table})" for dataset in DATASETS.values())
    ((shortfall, offset),) = connection.execute(
        f"""SELECT greatest({highest}) + 1 - pg_snapshot_xmax(pg_current_snapshot())::text::bigint
                   - analytics_intake.feed_offset(), analytics_intake.feed_offset()"""
    )
    if shortfall and shortfall > 0:
        connection.execute(
            f"""CREATE OR REPLACE FUNCTION analytics_intake.feed_offset() RETURNS bigint LANGUAGE sql STABLE
                AS 'SELECT {int(offset + shortfall)}::bigint'"""
        )
