"""JSON Schema validation whose messages name the field and the rule, and never the value."""

import re
from binascii import unhexlify
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import jsonschema_rs
import msgspec

from ackord.contract.content import NOT_FINITE, TOO_DEEP, Path, field_name
from core.schemas.outline import is_small, outline

Json = dict[str, Any]

UUID: Json = {
    "type": "string",
    "pattern": "^[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}$",
}
TIME: Json = {
    "type": "string",
    "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?"
    "([Zz]|[+-][0-9]{2}(:?[0-5][0-9])?)$",
}
is_uuid = re.compile(UUID["pattern"]).fullmatch
is_time = re.compile(TIME["pattern"]).fullmatch
TIME_RULE = "must be an ISO 8601 time with an offset, such as 2027-01-02T10:00:00Z"

_PATTERN_RULES = {UUID["pattern"]: "must be a UUID", TIME["pattern"]: TIME_RULE}
_RULES = {
    "minimum": "must be at least {limit}",
    "maximum": "must be at most {limit}",
    "exclusiveMinimum": "must be over {limit}",
    "exclusiveMaximum": "must be under {limit}",
    "minLength": "must have at least {limit} characters",
    "maxLength": "must have at most {limit} characters",
    "minItems": "must have at least {limit} items",
    "maxItems": "must have at most {limit} items",
    "enum": "must be one of {options}",
    "const": "must be {expected_value}",
    "anyOf": "matches none of its alternatives",
    "oneOfNotValid": "matches none of its alternatives",
    "format": "must have the format {format}",
}
# Rules that taking the nulls out of objects cannot break.
_BLIND_TO_NULLS = {"type", "pattern", "format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
_MAX_FLAWS = 64
_MAX_VALUES_LISTED = 100


class Flaw(NamedTuple):
    path: Path
    keyword: str
    rule: str
    at_marker: bool = False

    @property
    def is_unknown_field(self) -> bool:
        return self.keyword == "additionalProperties"

    def message(self) -> str:
        return f"{field_name(self.path)} {self.rule}"


class Schema:
    def __init__(self, document: Json) -> None:
        self.document = document
        self._validator = jsonschema_rs.Draft202012Validator(
            document,
            offline=True,
            validate_formats=True,
            ignore_unknown_formats=False,
            formats={"date-time": lambda text: bool(is_time(text) and parse_time(text))},
            pattern_options=jsonschema_rs.RegexOptions(),  # linear time, whatever the pattern
        )
        self.is_valid = self._validator.is_valid

    def flaws(self, value: Any) -> list[Flaw]:
        """Removes, in place, each field that is null where the schema takes no null: it counts as absent."""
        if self.is_valid(value):
            return []
        errors = list(self._validator.iter_errors(short := self._shortened(value)))
        if any([_drop_null_field(value, error) for error in errors]):  # noqa: C419 - each one must run
            if self.is_valid(value):
                return []
            errors = list(self._validator.iter_errors(short := self._shortened(value)))
        # Where there are alternatives, no error points at the null itself.
        if (
            isinstance(value, dict)
            and self.is_valid(self._without_nulls(short))
            and self.is_valid(bare := self._without_nulls(value))
        ):
            value.clear()
            value.update(bare)
            return []
        flaws = [flaw_of(error, self._declared) for error in errors[:_MAX_FLAWS]]
        return sorted(flaws, key=lambda flaw: flaw.keyword == "unevaluatedProperties")

    def chief_flaws(self, value: Any) -> list[Flaw]:
        """Like `flaws`, but a large value may have thousands, which are slow to list. It gets only its first."""
        text = msgspec.json.encode(short := self._shortened(value))
        if text.count(b",") <= _MAX_VALUES_LISTED or not isinstance(value, dict):
            return self.flaws(value)
        if self.document.get("additionalProperties") is False and "patternProperties" not in self.document:
            for name in value:
                if name not in self.document.get("properties", ()):
                    return [_unknown_field((name,))]
        try:
            self._validator.validate(self._without_nulls(short) if b":null" in text else short)
        except jsonschema_rs.ValidationError as error:
            flaw = flaw_of(error, self._declared)
            # With nulls about, whether they are to blame is known only from the whole list.
            if b":null" not in text or (flaw.keyword in _BLIND_TO_NULLS and error.instance is not None):
                return [flaw]
        return self.flaws(value)

    def _shortened(self, value: Any) -> Any:
        return value if is_small(value) else outline(value, self.document)

    def _without_nulls(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_nulls(item) for item in value]
        if isinstance(value, dict):
            kept = (name for name in value if value[name] is not None or name not in self._declared)
            return {name: self._without_nulls(value[name]) for name in kept}
        return value

    @cached_property
    def _declared(self) -> frozenset[str]:
        return frozenset(_property_names(self.document))


def _property_names(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("properties"), dict):
        yield from part["properties"]
    for child in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _property_names(child)


def nullable(schema: Json) -> Json:
    return schema | {"type": [schema["type"], "null"]}


def closed_object(properties: Json, *, optional: tuple[str, ...] = ()) -> Json:
    required = [name for name in properties if name not in optional]
    properties = {name: nullable(schema) if name in optional else schema for name, schema in properties.items()}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def parse_time(text: str) -> datetime | None:
    """For text that matches `TIME`. None if the calendar has no such moment."""
    try:
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def uuid_bytes(text: str) -> bytes:
    """For text that matches `UUID`."""
    return unhexlify(text.replace("-", ""))


def uuid_text(id_: bytes) -> str:
    digits = id_.hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _drop_null_field(value: Any, error: jsonschema_rs.ValidationError) -> bool:
    *parents, name = error.instance_path or [0]
    if error.instance is not None or not isinstance(name, str):
        return False
    for parent in parents:
        value = value[str(parent) if isinstance(value, dict) else parent]
    value.pop(name, None)
    return True


def _unknown_field(path: Path) -> Flaw:
    return Flaw(path, "additionalProperties", "is not a known field")


def flaw_of(error: jsonschema_rs.ValidationError, declared: frozenset[str] = frozenset()) -> Flaw:
    path, keyword, facts = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
    match keyword:
        case "required":
            return Flaw((*path, facts["property"]), keyword, "is required")
        case "additionalProperties":
            return _unknown_field((*path, facts["unexpected"][0]))
        case "unevaluatedProperties":
            # When an alternative fails, its own fields are listed here too.
            if unknown := [name for name in facts["unexpected"] if name not in declared]:
                return _unknown_field((*path, unknown[0]))
            return Flaw((*path, facts["unexpected"][0]), keyword, "does not go with the other fields")
        case "type":
            rule = f"must be of type {' or '.join(name for name in facts['types'] if name != 'null') or 'null'}"
        case "pattern":
            rule = _PATTERN_RULES.get(facts["pattern"], f"must match {facts['pattern']}")
        case _:
            rule = _RULES.get(keyword, f"breaks the schema's {keyword} rule").format_map(facts)
    return Flaw(path, keyword, rule, error.instance in (NOT_FINITE, TOO_DEEP))
