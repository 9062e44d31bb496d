"""What PostgreSQL would take, without asking it."""

import json
import math
from datetime import datetime
from typing import Any

from psycopg.adapt import Transformer
from psycopg.postgres import types
from psycopg.pq import Format

from core.database.statements import JSONB

_BITS = {"int2": 16, "int4": 32, "int8": 64}
_TEXT_ARRAY = Transformer().get_loader(types["text"].array_oid, Format.BINARY)
_DOCUMENTS = ("context", "consent", "payload")


def assert_row_is_storable(columns: dict[str, str], row: tuple[Any, ...]) -> None:
    for (name, kind), value in zip(columns.items(), row, strict=True):
        if value is None:
            continue
        if name in _DOCUMENTS:
            assert_storable(json.loads(value.removeprefix(JSONB)))
        elif name == "categories":
            assert_storable(_TEXT_ARRAY.load(value))
        elif kind in _BITS:
            assert type(value) is int, name
            assert -(2 ** (_BITS[kind] - 1)) <= value < 2 ** (_BITS[kind] - 1), name
        elif kind == "bytea":
            assert len(value) == 16, name
        elif kind == "float8":
            assert math.isfinite(value), name
        else:
            assert type(value) is {"text": str, "bool": bool, "timestamptz": datetime}[kind], name
            assert_storable(value)


def assert_storable(value: Any) -> None:
    if isinstance(value, str):
        assert b"\0" not in value.encode()
    elif isinstance(value, float):
        assert math.isfinite(value)
    elif isinstance(value, dict | list):
        for child in [*value, *value.values()] if isinstance(value, dict) else value:
            assert_storable(child)
