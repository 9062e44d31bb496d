"""JSON Schema validation whose messages name the field and the rule, and never the value."""

import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

import jsonschema_rs

from ackord.contract.content import NOT_FINITE, TOO_DEEP, Path, field_name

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
    "format": "must have the format {format}",
}
_MAX_FLAWS = 64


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
            pattern_options=jsonschema_rs.RegexOptions(),  # linear time, whatever the pattern
        )
        self.is_valid = self._validator.is_valid

    def flaws(self, value: Any) -> list[Flaw]:
        """Removes, in place, each field that is null where the schema takes no null: it counts as absent."""
        if self.is_valid(value):
            return []
        errors = list(self._validator.iter_errors(value))
        if any([_drop_null_field(value, error) for error in errors]):  # noqa: C419 - each one must run
            errors = list(self._validator.iter_errors(value))
        return [flaw_of(error) for error in errors[:_MAX_FLAWS]]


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
    return bytes.fromhex(text.replace("-", ""))


def _drop_null_field(value: Any, error: jsonschema_rs.ValidationError) -> bool:
    *parents, name = error.instance_path or [0]
    if error.instance is not None or not isinstance(name, str):
        return False
    for parent in parents:
        value = value[str(parent) if isinstance(value, dict) else parent]
    value.pop(name, None)
    return True


def flaw_of(error: jsonschema_rs.ValidationError) -> Flaw:
    path, keyword, facts = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
    match keyword:
        case "required":
            return Flaw((*path, facts["property"]), keyword, "is required")
        case "additionalProperties" | "unevaluatedProperties":
            return Flaw((*path, facts["unexpected"][0]), "additionalProperties", "is not a known field")
        case "type":
            rule = f"must be of type {' or '.join(name for name in facts['types'] if name != 'null') or 'null'}"
        case "pattern":
            rule = _PATTERN_RULES.get(facts["pattern"], f"must match {facts['pattern']}")
        case _:
            rule = _RULES.get(keyword, f"breaks the schema's {keyword} rule").format_map(facts)
    return Flaw(path, keyword, rule, error.instance in (NOT_FINITE, TOO_DEEP))
