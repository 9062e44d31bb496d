"""Arrays in PostgreSQL's binary form. The driver's own take a step in Python for each element."""

import struct
from collections.abc import Collection
from functools import partial

from psycopg.postgres import types

_UUID, _BYTEA, _SMALLINT, _TEXT = (types[name].oid for name in ("uuid", "bytea", "int2", "text"))
_SIXTEEN = (16).to_bytes(4)
_sized_smallint = partial(struct.Struct("!ih").pack, 2)


def uuid_array(ids: Collection[bytes]) -> bytes:
    return _SIXTEEN.join([_head(_UUID, len(ids)), *ids])


def hash_array(hashes: Collection[bytes]) -> bytes:
    """Of 16 bytes each."""
    return _SIXTEEN.join([_head(_BYTEA, len(hashes)), *hashes])


def smallint_array(values: Collection[int]) -> bytes:
    return _head(_SMALLINT, len(values)) + b"".join(map(_sized_smallint, values))


def text_array(texts: Collection[str]) -> bytes:
    return _head(_TEXT, len(texts)) + b"".join(len(text).to_bytes(4) + text for text in map(str.encode, texts))


def _head(element_type: int, length: int) -> bytes:
    """One dimension, no nulls, and the first index 1."""
    return struct.pack("!5i", 1, 0, element_type, length, 1)
