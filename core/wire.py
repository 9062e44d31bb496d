"""Reads JSON so that one event's flaw cannot fail its siblings.

The web process only finds where each event starts and ends; the worker parses each one alone. What a strict parser
would refuse the whole text for (NaN, half a surrogate pair, bottomless nesting) is replaced with a marker, which the
rules then reject by name.
"""

import json
import math
import re
from codecs import BOM_UTF8
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from ackord.contract.codes import RequestCode
from ackord.contract.content import NOT_FINITE, TOO_DEEP
from ackord.contract.limits import MAX_NESTING
from core.errors import Refused

T = TypeVar("T")

encode = msgspec.json.Encoder().encode

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# Each match runs up to the next thing of interest, so the cost is linear and mostly outside Python.
_TO_BRACKETS = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+([\[{{]++|[\]}}]++|\Z)', re.DOTALL)
_TO_BAD_NUMBER = re.compile(
    rf'((?:[^"NI\d-]++|{_STRING}|-?\d{{1,309}}+(?!\d)(?:\.\d++)?(?:[eE][-+]?\d++)?)*+)(?:(NaN|-?Infinity|-?\d++)|(.*+))',
    re.DOTALL,
)
_SURROGATE = re.compile(
    r"(\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\u[dD][89a-fA-F][0-9a-fA-F]{2}|[\ud800-\udfff]"
)
# Deep enough that cutting here leaves an event, wherever it sits in a body, over its own limit.
_MAX_BODY_NESTING = MAX_NESTING + 8


class NotJson(Refused):
    def __init__(self) -> None:
        super().__init__(RequestCode.MALFORMED_REQUEST, "The body is not UTF-8 JSON.")


class WrongShape(Exception):
    pass


def split(body: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Decodes the outside of a body. The decoder's type leaves each event as `msgspec.Raw`."""
    try:
        text = body.decode("utf-8-sig", "surrogatepass")
        try:
            return _decode(text, decoder)
        except msgspec.ValidationError:
            _decode(text, _ANY_SHAPE)  # the shape is judged as it is read, before the rest is known to be JSON
            raise WrongShape from None
    except (msgspec.DecodeError, UnicodeError):
        raise NotJson from None


def split_list(body: bytes) -> tuple[list[bytes], bool]:
    """For a body that is one message or a list of them. Also says whether it was a list."""
    if body.removeprefix(BOM_UTF8).lstrip().startswith(b"["):
        return list(map(bytes, split(body, _LIST))), True
    return [bytes(split(body, _ANY_SHAPE))], False


def parse(raw: bytes | msgspec.Raw) -> Any:
    """Parses one piece that `split` gave. Whole numbers become integers however they were spelt."""
    return _parse_text(str(raw, "utf-8"))


def parse_message(message: bytes) -> Any:
    """For a message that came by itself. A byte that is not UTF-8 spoils only the value that it is in."""
    try:
        return _parse_text(message.removeprefix(BOM_UTF8).decode("utf-8", "surrogateescape"))
    except (msgspec.DecodeError, UnicodeError):
        raise NotJson from None


def _parse_text(text: str) -> Any:
    if text.count("{") + text.count("[") > MAX_NESTING:
        text = _cut_nesting(text, MAX_NESTING)
    return _decode(text, _ANY_VALUE)


def _decode(text: str, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        text = _SURROGATE.sub(lambda match: match[1] or r"\u0000", text)
        text = _TO_BAD_NUMBER.sub(lambda match: match[1] + ("1e999" if match[2] else match[3]), text)
    try:
        return decoder.decode(text)
    except RecursionError:
        return decoder.decode(_cut_nesting(text, _MAX_BODY_NESTING))


def _cut_nesting(text: str, limit: int) -> str:
    kept: list[str] = []
    depth = resume = 0
    for match in _TO_BRACKETS.finditer(text):
        start, run = match.start(1), match[1]
        if run.startswith(("[", "{")):
            if depth <= limit < depth + len(run):
                kept += text[resume : start + limit - depth], json.dumps(TOO_DEEP)
                resume = len(text)
            depth += len(run)
        else:
            if depth - len(run) <= limit < depth:
                resume = start + depth - limit
            depth -= len(run)
    return "".join(kept) + text[resume:]


def _number(text: str) -> float | str:
    number = float(text)
    if number.is_integer() and abs(number) < 1e20:
        return int(number) if abs(number) < 2**53 else int(Decimal(text))
    return number if math.isfinite(number) else NOT_FINITE


_ANY_VALUE: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=_number)
_ANY_SHAPE = msgspec.json.Decoder(msgspec.Raw)
_LIST = msgspec.json.Decoder(list[msgspec.Raw])
