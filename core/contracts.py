"""marshmallow fields for request-level contracts. The stock ones guess at what is ambiguous."""

from datetime import datetime
from typing import Any

from marshmallow import ValidationError, fields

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


def first_problem(error: ValidationError) -> str:
    name, (message, *_) = next(iter(error.messages_dict.items()))
    return f"{name}: {message}"
