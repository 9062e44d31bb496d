"""Turns a payload's schema, as a catalog has it, into the one that events are judged by."""

from collections.abc import Collection, Iterator
from typing import Any

from ackord.contract.content import Path
from core.schemas import Json

ANNOTATIONS = {
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
    "$schema",
}

_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SINGLE = ("items", "contains", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames")
# These describe the same value as the schema that holds them.
_IN_PLACE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}
_EVERYTHING = ("*",)
_MAX_REFERENCES = 2000


class BadReference(Exception):
    pass


def subschemas(schema: Json) -> Iterator[tuple[Path, Any]]:
    for keyword, value in schema.items():
        if keyword in _BY_NAME and isinstance(value, dict):
            yield from (((keyword, name), child) for name, child in value.items())
        elif keyword in _LISTS and isinstance(value, list):
            yield from (((keyword, index), child) for index, child in enumerate(value))
        elif keyword in _SINGLE or keyword in ("not", "if", "then", "else"):
            yield (keyword,), value


def definition(root: Json, reference: object) -> Any:
    """Nothing is ever fetched: a reference leads only to the same payload's definitions."""
    match str(reference).split("/"):
        case ["#", "$defs" | "definitions" as section, name] if (
            isinstance(root.get(section), dict) and name in root[section]
        ):
            return root[section][name]
    raise BadReference("must point into this payload's own $defs, such as #/$defs/price. Nothing is fetched")


def prepared(root: Json) -> Json:
    """References are filled in, and an object takes only the fields that it declares, unless it says otherwise."""
    references = 0

    def prepare(schema: Any, followed: tuple[str, ...], closing: bool, left_open: Collection[str] = ()) -> Any:
        nonlocal references
        while isinstance(schema, dict) and "$ref" in schema:
            reference, references = schema["$ref"], references + 1
            if reference in followed or references > _MAX_REFERENCES:
                raise BadReference("leads back to itself, or to too many others")
            target, rest = definition(root, reference), {key: value for key, value in schema.items() if key != "$ref"}
            mergeable = isinstance(target, dict) and (target.keys() & rest.keys()) <= ANNOTATIONS
            schema = target | rest if mergeable else rest | {"allOf": [*rest.get("allOf", ()), target]}
            followed += (reference,)
        if not isinstance(schema, dict):
            return schema
        result = {
            key: _shallow_copy(value) for key, value in schema.items() if key not in ("$defs", "definitions", "$schema")
        }
        for (keyword, *name), child in list(subschemas(result)):
            holder, key = (result[keyword], name[0]) if name else (result, keyword)
            if left_open is _EVERYTHING or keyword in ("not", "if") or (keyword == "properties" and key in left_open):
                holder[key] = prepare(child, followed, False, _EVERYTHING)
            elif keyword in _IN_PLACE:
                # A branch that only adds a rule to a field must not close it a second time.
                holder[key] = prepare(child, followed, False, {*left_open, *result.get("properties", ())})
            else:
                holder[key] = prepare(child, followed, True)
        if closing and not result.keys() & {"additionalProperties", "unevaluatedProperties"}:
            if result.keys() & _IN_PLACE:
                result["unevaluatedProperties"] = False
            elif "properties" in result or "object" in result.get("type", ()):
                result |= {"properties": result.get("properties", {}), "additionalProperties": False}
        return result

    payload: Json = prepare({"type": "object"} | root, (), closing=True)
    return payload


def _shallow_copy(value: Any) -> Any:
    return value.copy() if isinstance(value, dict | list) else value
