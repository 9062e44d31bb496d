"""What `core.wire` should make of a text, worked out slowly with the standard library."""

import json
import math
import re
from decimal import Decimal
from typing import Any

from ackord.contract.content import NOT_FINITE, TOO_DEEP
from ackord.contract.limits import MAX_NESTING


def expected(text: bytes) -> Any:
    """Raises ValueError for what is not JSON."""
    return _marked(_load(text.decode("utf-8-sig", "surrogatepass")), MAX_NESTING)


def _integer(text: str) -> int | str:
    return int(text) if len(text) <= 4300 else NOT_FINITE


def _fraction(text: str) -> float | str:
    if not math.isfinite(number := float(text)):
        return NOT_FINITE
    return int(Decimal(text)) if number.is_integer() and 2**53 <= abs(number) < 1e20 else number


def _whole_characters(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\0", text)


def _marked(value: Any, room: int) -> Any:
    if isinstance(value, dict | list) and not room:
        return TOO_DEEP
    if isinstance(value, dict):
        return {key: _marked(child, room - 1) for key, child in value.items()}
    if isinstance(value, list):
        return [_marked(child, room - 1) for child in value]
    return _whole_characters(value) if isinstance(value, str) else value


_load = json.JSONDecoder(
    parse_int=_integer,
    parse_float=_fraction,
    parse_constant=lambda _: NOT_FINITE,
    object_pairs_hook=lambda pairs: {_whole_characters(key): value for key, value in pairs},
).decode
