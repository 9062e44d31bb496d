"""A copy of a value without what its schema does not look at.

Each of the validator's errors holds a copy of the value that it is about, so errors are listed for the outline.
"""

from typing import Any

import msgspec

_BLIND = {"title", "description", "type", "minimum", "maximum", "minLength", "maxLength", "pattern", "format"}
_OF_OBJECTS = _BLIND | {"properties", "required", "additionalProperties"}
_OF_LISTS = _BLIND | {"items", "prefixItems", "minItems", "maxItems"}


def is_small(value: Any) -> bool:
    """Then a short cut would cost more than it saves."""
    try:
        return len(msgspec.msgpack.encode(value)) <= 1024 and msgspec.json.encode(value).count(b",") <= 32
    except OverflowError:  # a huge integer, which JSON would be slow to write
        return False


def outline(value: Any, schema: Any) -> Any:
    """It is valid only if the value is. What is under a keyword that is not named here is kept whole."""
    if not isinstance(value, dict | list) or not isinstance(schema, dict):
        return value
    if schema.keys() <= _BLIND:
        return type(value)()
    if isinstance(value, dict) and schema.keys() <= _OF_OBJECTS:
        return _fields(value, schema)
    if isinstance(value, list) and schema.keys() <= _OF_LISTS:
        first, rest = schema.get("prefixItems", ()), schema.get("items")
        kept = value[: int(schema.get("maxItems", len(value))) + 1]
        return [outline(item, first[index] if index < len(first) else rest) for index, item in enumerate(kept)]
    return value


def _fields(value: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    known, others = schema.get("properties", {}), schema.get("additionalProperties", True)
    if isinstance(others, dict):
        return {name: outline(child, known.get(name, others)) for name, child in value.items()}
    required = schema.get("required", ())
    return {
        name: outline(child, known[name]) if name in known else None if child is None else 0
        for name, child in value.items()
        if name in known or name in required or not others
    }
