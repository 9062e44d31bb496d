"""Reads JSON so that one event's flaw cannot fail its siblings, and so that no shape of it costs much.

The web process only finds where each event starts and ends; the worker parses each one alone. What a strict parser
would refuse the whole text for (NaN, half a surrogate pair, bottomless nesting) is replaced with a marker, which the
rules then reject by name.
"""

import gc
import math
from codecs import BOM_UTF8
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import msgspec

from ackord.contract.codes import RequestCode
from ackord.contract.content import NOT_FINITE, TOO_DEEP
from ackord.contract.limits import MAX_FRAMES_PER_REQUEST, MAX_GAME_CALLS, MAX_GAME_EVENT_BYTES, MAX_NESTING
from core.errors import Refused
from core.schemas import Json
from core.wire.repair import repaired

T = TypeVar("T")

encode = msgspec.json.Encoder().encode

_MAX_LISTED = max(MAX_GAME_CALLS, MAX_FRAMES_PER_REQUEST)
# No part of any event may have more bytes than this, so none that has more values needs to be read.
_MAX_VALUES = MAX_GAME_EVENT_BYTES
_UNREAD = "\0".ljust(_MAX_VALUES, "_")


class NotJson(Refused):
    def __init__(self) -> None:
        super().__init__(RequestCode.MALFORMED_REQUEST, "The body is not UTF-8 JSON.")


class WrongShape(Exception):
    pass


def split(body: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Decodes the outside of a body. The decoder's type leaves each event as `msgspec.Raw`."""
    body = body.removeprefix(BOM_UTF8)
    try:
        return _decode(body, decoder)
    except msgspec.ValidationError:
        raise WrongShape from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise NotJson from None


def split_list(body: bytes) -> tuple[list[bytes], bool]:
    """For a body that is one message or a list of them. Also says whether it was a list.

    Of a list that is too long for any route, it gives only enough to show that.
    """
    if not body.removeprefix(BOM_UTF8).lstrip().startswith(b"["):
        return [bytes(split(body, _ANY_SHAPE))], False
    if len(body) <= _MAX_VALUES:  # quicker, and it cannot have enough items to hurt
        return list(map(bytes, split(body, _LIST))), True
    return items_of(split(body, _LIST_START)), True


@cache
def list_start(length: int) -> Any:
    """A type that reads so many items of a list, and skips the rest without making an object for each."""
    fields = [(f"item{index}", msgspec.Raw, msgspec.Raw()) for index in range(length)]
    return msgspec.defstruct("ListStart", fields, array_like=True, gc=False)


def items_of(start: msgspec.Struct) -> list[bytes]:
    return list(map(bytes, filter(None, msgspec.structs.astuple(start))))


def parse(raw: bytes | msgspec.Raw, schema: Json | None = None) -> Any:
    """Parses one piece that `split` gave. Whole numbers become integers however they were spelt.

    Of a piece that has more values than any event may, only what `schema` names is read. The rest gets stand-ins that
    are still too large.
    """
    text = bytes(raw)
    if len(text) > _MAX_VALUES and _has_too_many_values(text):
        value = _abridged(bytes(_decode(text, _ANY_SHAPE)), schema or {})
    else:
        value = _decode(text, _ANY_VALUE)
    if len(text) > 2 * MAX_NESTING and text.count(b"{") + text.count(b"[") > MAX_NESTING:
        _mark_too_deep(value)
    return value


def parse_message(message: bytes, schema: Json | None = None) -> Any:
    """For a message that came by itself. A byte that is not UTF-8 spoils only the value that it is in."""
    if not message.isascii():
        message = message.removeprefix(BOM_UTF8).decode("utf-8", "surrogateescape").encode("utf-8", "surrogatepass")
    try:
        return parse(message, schema)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise NotJson from None


def _decode(text: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(_utf8(text))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        pass
    text = _utf8(repaired(text))
    try:
        return decoder.decode(text)
    except msgspec.ValidationError:
        _ANY_SHAPE.decode(text)  # the shape is judged as it is read, before the rest is known to be JSON
        raise


def _utf8(text: bytes) -> bytes:
    """The parser does not check what it skips."""
    if not text.isascii():
        text.decode()
    return text


def _has_too_many_values(text: bytes) -> bool:
    return sum(map(text.count, b",[{")) > _MAX_VALUES


def _abridged(text: bytes, schema: Json) -> Any:
    if not text.startswith((b"[", b"{")) or (_takes_containers(schema) and not _has_too_many_values(text)):
        return _decode(text, _ANY_VALUE)
    if text.startswith(b"{"):
        return _abridged_object(text, schema["properties"]) if "properties" in schema else {"": _UNREAD}
    if "prefixItems" not in schema:
        return [_UNREAD]
    positions: list[Json] = [*schema["prefixItems"], {}]
    items = items_of(_decode(text, msgspec.json.Decoder(list_start(len(positions)))))
    return list(map(_abridged, items, positions))


def _takes_containers(schema: Json) -> bool:
    kinds = schema.get("type", ("array",))
    return "array" in kinds or "object" in kinds


def _abridged_object(text: bytes, properties: Json) -> Json:
    def read(*, closed: bool) -> Json:
        fields = [(name, msgspec.Raw, msgspec.Raw()) for name in properties]
        kind = msgspec.defstruct("Known", fields, forbid_unknown_fields=closed)
        known = msgspec.structs.asdict(_decode(text, msgspec.json.Decoder(kind)))
        return {name: _abridged(bytes(raw), properties[name]) for name, raw in known.items() if raw}

    try:
        return read(closed=True)
    except msgspec.ValidationError:
        return read(closed=False) | {"": _UNREAD}


def _mark_too_deep(value: Any) -> None:
    """In place. The collector's view of a level's children is far quicker to get than a loop's."""
    level = [value]
    for _ in range(MAX_NESTING - 1):
        if not (level := gc.get_referents(*level)):
            return
    for holder in level:
        if isinstance(holder, dict | list):
            for key, child in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if isinstance(child, dict | list):
                    holder[key] = TOO_DEEP


def read_number(text: str) -> float | str:
    """For a number with a fraction or an exponent."""
    number = float(text)
    if number.is_integer() and abs(number) < 1e20:
        return int(number) if abs(number) < 2**53 else int(Decimal(text))
    return number if math.isfinite(number) else NOT_FINITE


_ANY_VALUE: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=read_number)
_ANY_SHAPE = msgspec.json.Decoder(msgspec.Raw)
_LIST = msgspec.json.Decoder(list[msgspec.Raw])
_LIST_START = msgspec.json.Decoder(list_start(_MAX_LISTED + 1))
