"""marshmallow fields for request-level contracts. The stock ones guess at what is ambiguous."""

from datetime import datetime
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from ackord.contract.content import field_name
from ackord.contract.limits import MAX_SEQUENCE
from core.schemas import TIME, TIME_RULE, UUID, is_time, is_uuid, parse_time


class Uuid(fields.Field[str]):
    """Keeps the client's spelling."""

    def __init__(self, **options: Any) -> None:
        super().__init__(metadata=UUID, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if not (isinstance(value, str) and is_uuid(value)):
            raise ValidationError("must be a UUID")
        return value


class Time(fields.Field[datetime]):
    def __init__(self, **options: Any) -> None:
        super().__init__(metadata=TIME, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> datetime:
        moment = parse_time(value) if isinstance(value, str) and is_time(value) else None
        if moment is None:
            raise ValidationError(TIME_RULE)
        return moment


class Count(fields.Integer):
    """A whole number that a bigint holds. The parser has already made 3.0 a 3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(strict=True, validate=validate.Range(0, MAX_SEQUENCE), **options)


def load_flat(schema: Schema, given: dict[str, Any]) -> dict[str, Any]:
    """`schema.load`, at half the cost, for exactly the fields of a schema that has no hooks."""
    try:
        return {name: field.deserialize(given[name]) for name, field in schema.fields.items()}
    except (KeyError, ValidationError):
        loaded: dict[str, Any] = schema.load(given)  # for the error, with its field's name
        return loaded


def first_problem(error: ValidationError) -> str:
    path: list[str | int] = []
    messages: Any = error.messages
    while isinstance(messages, dict):
        name, messages = next(iter(messages.items()))
        path += [] if name == "_schema" else [name]
    return f"{field_name(path) if path else 'The body'}: {messages[0]}"
