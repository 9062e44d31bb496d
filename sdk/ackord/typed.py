"""The bases of typed events. `ackord catalog classes` writes their subclasses from a catalog."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, cast


@dataclass(frozen=True, kw_only=True)
class MobileEvent:
    TYPE: ClassVar[str]
    NEEDS_CONSENT: ClassVar[bool]


@dataclass(frozen=True, kw_only=True)
class GameEvent:
    NUMBER: ClassVar[int]
    CATEGORIES: ClassVar[tuple[str, ...]]


def payload_of(event: MobileEvent | GameEvent) -> dict[str, Any]:
    """An optional field that is None is left out."""
    values, kind = vars(event), cast(Hashable, type(event))
    return {key: values[name] for name, key, required in _layout(kind) if required or values[name] is not None}


@cache
def _layout(kind: Any) -> list[tuple[str, str, bool]]:
    return [(field.name, field.metadata.get("name", field.name), field.default is not None) for field in fields(kind)]
